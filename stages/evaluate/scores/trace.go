package scores

import (
	"context"
	"math"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"lodepipe/columnar"
	"lodepipe/internal/metrics/curve"
	"lodepipe/stages"
	"lodepipe/stages/evaluate/study"
)

var (
	stepSchema = study.Detail(study.Integer("run index"), study.Text("group"), study.Integer("series"), study.Text("label"),
		study.Number("threshold"), study.Number("fp"), study.Number("tp"), study.Number("negatives"), study.Number("positives"))
	calibrationSchema = study.Detail(study.Text("label"), study.Number("prob_true"), study.Number("prob_pred"))
)

var traced = map[string]struct {
	kind curve.Kind
	x, y string
}{
	rocCurve:    {curve.ROC, "fpr", "tpr"},
	recallCurve: {curve.PrecisionRecall, "recall", "precision"},
	detCurve:    {curve.DET, "fpr", "fnr"},
}

// planTrace puts a curve's steps in order, and gives its points.
func (c *Scores) planTrace(m *study.Metric, steps *stages.Table) *stages.Table {
	form := traced[m.Name]
	schema := study.Detail(study.Text("label"), study.Number(form.x), study.Number(form.y), study.Number("threshold"))
	order := append(columnar.Ascending("run index", "group", "series"), columnar.SortKey{Column: "threshold", Descending: form.kind == curve.ROC})
	return c.Add(stages.Step{
		Name:    "trace " + m.Title(),
		Inputs:  []stages.Input{{Table: steps, Reads: columnar.Names(stepSchema)[2:], Route: stages.Whole{}, Order: order}},
		Outputs: []stages.Output{{Schema: schema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			t := &tracer{task: task, runs: c.RunNames(), table: array.NewRecordBuilder(memory.DefaultAllocator, schema)}
			t.blank = curve.Tracer{Kind: form.kind, DropIntermediate: study.Or(m.DropIntermediate, form.kind == curve.ROC), Point: t.point}
			return t, nil
		},
	})[0]
}

type tracer struct {
	task  stages.Task
	runs  []string
	table *array.RecordBuilder
	blank curve.Tracer

	current *curve.Tracer
	group   study.Group
	label   string
}

func (t *tracer) point(x, y, threshold float64) {
	for i, text := range [...]string{t.runs[t.group.Run], t.group.Slice, t.label} {
		if column := t.table.Field(i).(*array.StringBuilder); text == "" {
			column.AppendNull()
		} else {
			column.Append(text)
		}
	}
	t.table.Field(3).(*array.Float64Builder).Append(x)
	t.table.Field(4).(*array.Float64Builder).Append(y)
	if column := t.table.Field(5).(*array.Float64Builder); math.IsNaN(threshold) {
		column.AppendNull()
	} else {
		column.Append(threshold)
	}
}

func numbers(batch arrow.Record, name string) []float64 { return columnar.Values[float64](batch, name) }

func (t *tracer) Push(_ context.Context, batch stages.Batch) error {
	groups, labels := columnar.Strings(batch, "group"), columnar.Strings(batch, "label")
	thresholds, fp, tp := numbers(batch, "threshold"), numbers(batch, "fp"), numbers(batch, "tp")
	for row, run := range columnar.Values[int64](batch, "run index") {
		if t.current == nil || t.group != (study.Group{Run: int(run), Slice: groups.Value(row)}) || t.label != labels.Value(row) {
			t.end()
			next := t.blank
			next.Totals = curve.Totals{Negatives: numbers(batch, "negatives")[row], Positives: numbers(batch, "positives")[row]}
			t.current, t.group, t.label = &next, study.Group{Run: int(run), Slice: strings.Clone(groups.Value(row))}, strings.Clone(labels.Value(row))
		}
		t.current.Add(curve.Step{Threshold: thresholds[row], FP: fp[row], TP: tp[row]})
	}
	return t.task.Emit(0, t.table.NewRecord())
}

func (t *tracer) end() {
	if t.current != nil {
		t.current.End()
	}
}

func (t *tracer) Flush(context.Context) error {
	t.end()
	return t.task.Emit(0, t.table.NewRecord())
}

func (*tracer) Close() {}
