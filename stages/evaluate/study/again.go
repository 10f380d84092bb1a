package study

import (
	"slices"

	"lodepipe/stages"
)

// Again observes the same rows once a tally of them is done. A step that needs those
// totals and reads the result lets a Parquet file be read twice, and not copied to disk.
func (s *Study) Again(rows *Observed, after *Totals) *Observed {
	first, again := rows.Step, *rows
	again.Table = s.Add(stages.Step{
		Name:    s.stepName("observe again"),
		Inputs:  append(slices.Clone(first.Inputs), after.Side()),
		Outputs: first.Outputs,
		Open:    func(task stages.Task) (stages.Operator, error) { return first.Open(uncounted{task}) },
	})[0]
	return &again
}

type uncounted struct{ stages.Task }

func (uncounted) Count(string, int64) {}

// Of tallies rows that are all in memory. A nil Totals gives nil.
func (t *Totals) Of(run int, rows Rows) (total any, err error) {
	if t != nil {
		total, _, err = t.of(run, rows)
	}
	return total, err
}

// OfWhole is the same tally, as a prior that gives every slice the total of all the rows. A resample has only its own.
func (t *Totals) OfWhole() *Totals {
	shared := *t
	shared.shared = true
	return &shared
}
