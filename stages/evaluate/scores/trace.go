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

// stepsPerRow bounds a row of stepSchema, which packs consecutive steps and has the first one's threshold.
const stepsPerRow = 1 << 12

func pack(steps []curve.Step) []byte {
	numbers := make([]float64, 0, 3*len(steps))
	for _, step := range steps {
		numbers = append(numbers, step.Threshold, step.FP, step.TP)
	}
	return arrow.GetBytes(numbers)
}

var (
	stepSchema = study.Detail(study.Integer("run index"), study.Text("group"), study.Integer("series"), study.Text("label"),
		study.Number("threshold"), arrow.Field{Name: "steps", Type: arrow.BinaryTypes.Binary}, study.Number("negatives"), study.Number("positives"))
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
	// points has the columns of the current curve's points that are not yet in the table.
	points [3][]float64
}

func (t *tracer) point(x, y, threshold float64) {
	t.points[0], t.points[1], t.points[2] = append(t.points[0], x), append(t.points[1], y), append(t.points[2], threshold)
}

// store moves the points to the table.
func (t *tracer) store() {
	count := len(t.points[0])
	for i, text := range [...]string{t.runs[t.group.Run], t.group.Slice, t.label} {
		column := t.table.Field(i).(*array.StringBuilder)
		if column.Reserve(count); text == "" {
			column.AppendNulls(count)
			continue
		}
		for range count {
			column.Append(text)
		}
	}
	for i, values := range t.points {
		column := t.table.Field(3 + i).(*array.Float64Builder)
		if t.points[i] = values[:0]; i == 2 && count > 0 && math.IsNaN(values[count-1]) {
			column.AppendValues(values[:count-1], nil)
			column.AppendNull()
		} else {
			column.AppendValues(values, nil)
		}
	}
}

func numbers(batch arrow.Record, name string) []float64 { return columnar.Values[float64](batch, name) }

func (t *tracer) Push(_ context.Context, batch stages.Batch) error {
	groups, labels := columnar.Strings(batch, "group"), columnar.Strings(batch, "label")
	packed := columnar.Column(batch, "steps").(*array.Binary)
	for row, run := range columnar.Values[int64](batch, "run index") {
		if t.current == nil || t.group != (study.Group{Run: int(run), Slice: groups.Value(row)}) || t.label != labels.Value(row) {
			t.end()
			next := t.blank
			next.Totals = curve.Totals{Negatives: numbers(batch, "negatives")[row], Positives: numbers(batch, "positives")[row]}
			t.current, t.group, t.label = &next, study.Group{Run: int(run), Slice: strings.Clone(groups.Value(row))}, strings.Clone(labels.Value(row))
		}
		steps := arrow.GetData[float64](packed.Value(row))
		for at := 0; at < len(steps); at += 3 {
			step := steps[at:]
			if t.blank.Kind != curve.ROC {
				step = steps[len(steps)-3-at:]
			}
			t.current.Add(curve.Step{Threshold: step[0], FP: step[1], TP: step[2]})
		}
		if t.store(); t.table.Field(0).Len() > columnar.BatchRows-stepsPerRow {
			if err := t.task.Emit(0, t.table.NewRecord()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tracer) end() {
	if t.current != nil {
		t.current.End()
		t.store()
	}
}

func (t *tracer) Flush(context.Context) error {
	t.end()
	return t.task.Emit(0, t.table.NewRecord())
}

func (*tracer) Close() {}
