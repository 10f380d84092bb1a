package study

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
	"lodepipe/stages"
)

var resultSchema = Detail(Text("metric"), Text("label"), Number("value"), Number("delta"), Number("p_value"), Number("ci_low"), Number("ci_high"))

// Conclude gives the stage's main output, once a task has planned its figures.
func (s *Study) Conclude() {
	results := &stages.Table{Schema: resultSchema}
	if len(s.Problems) == 0 {
		step := stages.Step{Name: "gather", Outputs: []stages.Output{{Schema: resultSchema}}}
		for _, table := range s.figures {
			step.Inputs = append(step.Inputs, stages.Input{Table: table, Reads: columnar.Names(figureSchema), Route: stages.Whole{}})
		}
		step.Open = func(task stages.Task) (stages.Operator, error) { return &gatherer{study: s, task: task}, nil }
		results = s.Add(step)[0]
	}
	s.Outputs = slices.Insert(s.Outputs, 0, stages.Named{Table: results})
}

type figure struct {
	Group
	metric, part int
	label        any
	value        float64
}

type gatherer struct {
	study   *Study
	task    stages.Task
	figures []figure
}

func (g *gatherer) Push(_ context.Context, batch stages.Batch) error {
	g.add(batch.Record)
	return nil
}

func (g *gatherer) add(batch arrow.Record) {
	runs, metrics, parts := columnar.Values[int64](batch, "run"), columnar.Values[int64](batch, "metric"), columnar.Values[int64](batch, "part")
	names, labels := columnar.Strings(batch, "slice"), columnar.Strings(batch, "label")
	for row, value := range columnar.Values[float64](batch, "value") {
		f := figure{Group{int(runs[row]), names.Value(row)}, int(metrics[row]), int(parts[row]), nil, value}
		if labels.IsValid(row) {
			f.label = labels.Value(row)
		}
		g.figures = append(g.figures, f)
	}
}

func (g *gatherer) Flush(context.Context) error {
	for input := 1; input < len(g.study.figures); input++ {
		for batch, err := range g.task.Side(input) {
			if err != nil {
				return err
			}
			g.add(batch)
		}
	}
	slices.SortStableFunc(g.figures, func(a, b figure) int {
		return cmp.Or(cmp.Compare(a.Run, b.Run), storage.Compare(a.Slice, b.Slice), cmp.Compare(a.metric, b.metric))
	})
	table := array.NewRecordBuilder(memory.DefaultAllocator, resultSchema)
	for _, f := range g.figures {
		appendRow(table, orNull(g.study.Runs[f.Run].Name), orNull(f.Slice), g.study.Metrics[f.metric].Titles()[f.part], f.label, f.value, nil, nil, nil, nil)
	}
	return g.task.Emit(0, table.NewRecord())
}

func (*gatherer) Close() {}
