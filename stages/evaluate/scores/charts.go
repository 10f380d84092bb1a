package scores

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/metrics/curve"
	"lodepipe/internal/report"
	"lodepipe/stages"
	"lodepipe/stages/evaluate/study"
)

const pooledName = "micro"

var chartSchema = study.Detail(study.Text("label"), study.Integer("chart"), study.Number("x"), study.Number("y"))

func rate(name string) report.Axis { return report.Axis{Name: name, High: 1} }

// charts are those of each curve.Kind, and then calibration.
var charts = []report.Chart{
	{Title: "ROC", X: rate("false positive rate"), Y: rate("true positive rate"), Guide: report.Diagonal},
	{Title: "Precision-recall", X: rate("recall"), Y: rate("precision")},
	{Title: "DET", X: report.Axis{Name: "false positive rate", Probit: true}, Y: report.Axis{Name: "false negative rate", Probit: true}},
	{Title: "Calibration", X: rate("mean probability"), Y: rate("share of positives"), Guide: report.Diagonal},
}

const calibrationChart = 3

// unscored says that one score cannot stand for these classes.
func (c *Scores) unscored(s *survey) bool { return !c.list && len(s.Classes) != 2 }

// draw writes a run's points.
func (c *Scores) draw(table int, positive string, p part, s *survey, out *study.Findings) {
	if p.Steps == nil || c.unscored(s) {
		return
	}
	for _, kind := range []curve.Kind{curve.ROC, curve.PrecisionRecall, curve.DET} {
		tracer := curve.Tracer{Kind: kind, Totals: p.Totals, Point: func(x, y, _ float64) { out.Detail(table, positive, int64(kind), x, y) }}
		for _, step := range p.Steps {
			tracer.Add(step)
		}
		if tracer.End(); kind == curve.ROC {
			slices.Reverse(p.Steps)
		}
	}
	if !s.Improper {
		positives, means := binsOf(nil).Points(p.Segments, p.Totals)
		for bin := range means {
			out.Detail(table, positive, int64(calibrationChart), means[bin], positives[bin])
		}
	}
}

func (c *Scores) reportCharts(table *stages.Table) {
	c.AddReport([]*stages.Table{table}, func(tables []arrow.Record, redact func(string) string) []report.Section {
		points, drawn := tables[0], slices.Clone(charts)
		if points.NumRows() == 0 {
			return nil
		}
		// Every run has its place, and so its colour, in every chart.
		for i := range drawn {
			for _, run := range c.RunNames() {
				drawn[i].Series = append(drawn[i].Series, report.Series{Name: redact(run), Style: map[int]report.Style{calibrationChart: report.MarkedLine}[i]})
			}
		}
		runs, names, xs, ys, shown := c.RunNames(), columnar.Strings(points, "run"), numbers(points, "x"), numbers(points, "y"), 0
		for row, chart := range columnar.Values[int64](points, "chart") {
			series := &drawn[chart].Series[slices.Index(runs, names.Value(row))]
			series.X, series.Y, shown = append(series.X, xs[row]), append(series.Y, ys[row]), max(shown, int(chart)+1)
		}
		note := "Every label's scores are pooled, each against the rest."
		if c.binary() {
			note = fmt.Sprintf("The positive label is %s.", redact(columnar.Strings(points, "label").Value(0)))
		}
		return []report.Section{{Title: "Curves", Note: note, Charts: drawn[:shown]}}
	})
}
