package study

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/fsum"
)

// ValueColumn names the column of a metric's value for each row: `map`, or `bm25.map` for a run.
func (s *Study) ValueColumn(run int, m *Metric) string {
	if name := s.Runs[run].Name; name != "" {
		return name + "." + m.Title()
	}
	return m.Title()
}

// ValueFields declares every ValueColumn, run by run.
func (s *Study) ValueFields() (fields []arrow.Field) {
	for run := range s.Runs {
		for _, m := range s.Metrics {
			fields = append(fields, Number(s.ValueColumn(run, m)))
		}
	}
	return fields
}

type meanSums struct {
	Weight fsum.Total
	Values []fsum.Total
}

// Means gives each metric as the mean of its ValueColumn, with a paired t-test. Weights that
// sum to zero are an error, except in a slice and for the lenient metrics, where they give NaN.
func (s *Study) Means(rows *Observed, lenient ...string) {
	for _, m := range s.Metrics {
		var columns []string
		for run := range s.Runs {
			columns = append(columns, s.ValueColumn(run, m))
		}
		s.Paired(rows, m, columns)
	}
	Sum(s, rows, Tally[meanSums]{
		Name: "means", Reads: columnar.Names(arrow.NewSchema(s.ValueFields(), nil)),
		Add: func(t *meanSums, run int, rows Rows, _ any) error {
			if t.Values == nil {
				t.Values = make([]fsum.Total, len(s.Metrics))
			}
			if t.Weight.AddAll(rows.Weights); rows.Weights == nil {
				t.Weight.Add(float64(rows.NumRows()))
			}
			weighted := make([]float64, len(rows.Weights))
			for i, m := range s.Metrics {
				values := columnar.Values[float64](rows, s.ValueColumn(run, m))
				if rows.Weights != nil {
					for row, weight := range rows.Weights {
						weighted[row] = weight * values[row]
					}
					values = weighted
				}
				t.Values[i].AddAll(values)
			}
			return nil
		},
		Merge: func(into, from *meanSums) {
			into.Weight.Merge(&from.Weight)
			for i := range from.Values {
				into.Values[i].Merge(&from.Values[i])
			}
		},
		Finish: func(t *meanSums, _ any, out *Findings) error {
			weight := t.Weight.Float()
			for i, m := range s.Metrics {
				if weight != 0 {
					out.Figure(m, t.Values[i].Float()/weight)
				} else if out.Slice != Whole || slices.Contains(lenient, m.Name) {
					out.Figure(m, math.NaN())
				} else {
					return errors.New("the weights sum to zero, so there is no mean")
				}
			}
			return nil
		},
	})
}
