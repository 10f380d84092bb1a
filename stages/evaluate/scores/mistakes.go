package scores

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/report"
	"lodepipe/stages"
	"lodepipe/stages/evaluate/study"
)

const shownMistakes, excerptLength = 15, 200

// mistake is a row whose scores point the wrong way.
type mistake struct {
	Confidence, Score float64
	At                int64
	Truth, Said       string
	// Cells are those of the columns that show which row it is.
	Cells []string
}

type mistakes struct{ Worst []mistake }

func (t *mistakes) keep(more ...mistake) {
	t.Worst = append(t.Worst, more...)
	slices.SortFunc(t.Worst, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.At, b.At))
	})
	t.Worst = t.Worst[:min(len(t.Worst), shownMistakes)]
}

// misjudge gives the mistake in one row's scores, if there is one.
func (c *Scores) misjudge(scores []float64, flags []int32, names [2]string, s *survey) (worst mistake, found bool) {
	if c.list && !c.multilabel() {
		truth, said := slices.Index(flags, 1), slices.Index(scores, slices.Max(scores))
		return mistake{Confidence: scores[said], Score: scores[said], Truth: c.labels[truth], Said: c.labels[said]}, scores[said] > scores[truth]
	}
	for i, score := range scores {
		if confidence := math.Abs(score - s.threshold()); confidence > worst.Confidence && (score > s.threshold()) != (flags[i] == 1) {
			if c.list {
				names = [2]string{"not " + c.labels[i], c.labels[i]}
			}
			worst, found = mistake{Confidence: confidence, Score: score, Truth: names[flags[i]], Said: names[1-flags[i]]}, true
		}
	}
	return worst, found
}

func (c *Scores) addMistakes(t *mistakes, run int, rows study.Rows, s *survey, shown []string) error {
	if rows.Slice != study.Whole || c.unscored(s) {
		return nil
	}
	var names [2]string
	if positive, _ := c.positive(nil, s); !c.list {
		names = [2]string{s.Classes[1-slices.Index(s.Classes, positive)], positive}
	}
	scores, err := c.read(run, rows)
	if err != nil {
		return err
	}
	flags, err := c.flags(rows, names[1])
	if err != nil {
		return err
	}
	width := c.width()
	for row, at := range columnar.Values[int64](rows, study.PositionColumn) {
		m, found := c.misjudge(scores[row*width:][:width], flags[row*width:][:width], names, s)
		if !found || rows.Weights != nil && rows.Weights[row] == 0 || len(t.Worst) == shownMistakes && m.Confidence <= t.Worst[shownMistakes-1].Confidence {
			continue
		}
		m.At, m.Cells = at, make([]string, len(shown))
		for i, name := range shown {
			if column := columnar.Column(rows, name); column.IsValid(row) {
				m.Cells[i] = strings.Clone(column.ValueStr(row))
			}
		}
		t.keep(m)
	}
	return nil
}

func (c *Scores) planMistakes() {
	var shown []string
	fields := []arrow.Field{study.Integer("row"), study.Text("truth"), study.Text("said"), study.Number("score")}
	for _, name := range []string{"id", "text"} {
		if field, found := columnar.FindField(c.Input.Schema, name); found && (columnar.IsNumber(field.Type) || field.Type.ID() == arrow.STRING) {
			shown, fields = append(shown, field.Name), append(fields, study.Text(name))
		}
	}
	schema := study.Detail(fields...)
	placed := study.Sum(c.Study, c.rows, study.Tally[mistakes]{
		Name: "mistakes", Reads: slices.Concat(c.reads(), shown, []string{study.PositionColumn}), After: c.surveyed, Costly: true,
		Details: []*arrow.Schema{schema},
		Add: func(t *mistakes, run int, rows study.Rows, prior any) error {
			return c.addMistakes(t, run, rows, prior.(*survey), shown)
		},
		Merge: func(into, from *mistakes) { into.keep(from.Worst...) },
		Finish: func(t *mistakes, _ any, out *study.Findings) error {
			for _, m := range t.Worst {
				cells := []any{m.At, m.Truth, m.Said, m.Score}
				for _, cell := range m.Cells {
					cells = append(cells, cell)
				}
				out.Detail(0, cells...)
			}
			return nil
		},
	}).Details[0]
	c.AddReport(c.Add(stages.Step{
		Name:    "number mistakes",
		Inputs:  []stages.Input{{Table: placed, Reads: columnar.Names(schema), Route: stages.Whole{}}},
		Outputs: []stages.Output{{Schema: schema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			ordinals := task.Ordinals(c.rows.Input)
			return stages.PushFunc(func(_ context.Context, batch stages.Batch) error {
				var rows []int64
				for _, at := range columnar.Values[stages.Position](batch, "row") {
					rows = append(rows, ordinals.Of(at)+1)
				}
				return task.Emit(0, columnar.With(batch.Record, fields[0], columnar.Numbers(rows)))
			}), nil
		},
	}), c.mistakeSections)
}

func (c *Scores) mistakeSections(tables []arrow.Record, redact func(string) string) []report.Section {
	found, table := tables[0], &report.Table{}
	if found.NumRows() == 0 {
		return nil
	}
	table.Rows = make([][]any, found.NumRows())
	for i, field := range found.Schema().Fields() {
		if field.Name == "slice" || field.Name == "run" && len(c.Runs) == 1 {
			continue
		}
		table.Columns = append(table.Columns, field.Name)
		for row := range table.Rows {
			var cell any
			switch field.Name {
			case "row":
				cell = columnar.Values[int64](found, "row")[row]
			case "score":
				cell = numbers(found, "score")[row]
			case "text":
				cell = report.Excerpt(report.Shorten(redact(found.Column(i).ValueStr(row)), excerptLength))
			default:
				cell = redact(found.Column(i).ValueStr(row))
			}
			table.Rows[row] = append(table.Rows[row], cell)
		}
	}
	return []report.Section{{Title: "Most confident mistakes", Note: "The rows whose scores point most strongly at a wrong label.", Table: table}}
}
