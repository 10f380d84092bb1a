package study

// Estimate writes the figures of a sample under one weighting. A weight may be 0. An error makes the resample count for nothing.
type Estimate func(weights []float64, out *Findings) error

// Estimator prepares to estimate one run's figures, many times, from a sample that is held in memory.
type Estimator func(run int, sample Rows) (Estimate, error)

type estimator struct {
	rows    *Observed
	reads   []string
	prepare Estimator
}

// Resample lets figures have intervals and significance tests. Sum calls it for a tally.
func (s *Study) Resample(rows *Observed, reads []string, prepare Estimator) {
	s.estimators = append(s.estimators, estimator{rows, reads, prepare})
}
