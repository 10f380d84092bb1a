package scores

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"lodepipe/internal/fsum"
	"lodepipe/internal/metrics/curve"
	"lodepipe/internal/metrics/probability"
	"lodepipe/stages/evaluate/study"
)

// means has the weighted sum of each metric that judges rows one by one.
type means struct {
	Sums   []fsum.Total
	Weight fsum.Total
}

func (c *Scores) planMeans(metrics []*study.Metric) {
	if metrics == nil {
		return
	}
	study.Sum(c.Study, c.rows, study.Tally[means]{
		Name: "losses", Reads: c.reads(), After: c.surveyed,
		Add: func(t *means, run int, rows study.Rows, prior any) error {
			scores, err := c.read(run, rows)
			if err != nil {
				return err
			}
			if t.Sums == nil {
				t.Sums = make([]fsum.Total, len(metrics))
			}
			terms := make([]float64, rows.NumRows())
			for i, m := range metrics {
				if err := c.judge(terms, m, run, rows, scores, prior.(*survey)); err != nil {
					return err
				}
				for row, weight := range rows.Weights {
					if terms[row] *= weight; weight == 0 {
						terms[row] = 0
					}
				}
				t.Sums[i].AddAll(terms)
			}
			if t.Weight.AddAll(rows.Weights); rows.Weights == nil {
				t.Weight.Add(float64(len(terms)))
			}
			return nil
		},
		Merge: func(into, from *means) {
			for i := range into.Sums {
				into.Sums[i].Merge(&from.Sums[i])
			}
			into.Weight.Merge(&from.Weight)
		},
		Finish: func(t *means, _ any, out *study.Findings) error {
			for i, m := range metrics {
				value := t.Sums[i].Float()
				switch weight := t.Weight.Float(); {
				case m.Normalize == "false":
				case weight != 0:
					value /= weight
				case out.Slice == study.Whole:
					return errors.New("the weights add up to 0")
				default:
					value = math.NaN()
				}
				if m.Name == brierLoss && (m.ScaleByHalf == "true" || m.ScaleByHalf != "false" && c.binary()) {
					value /= 2
				}
				out.Figure(m, value)
			}
			return nil
		},
	})
}

// judge gives each row's figure.
func (c *Scores) judge(terms []float64, m *study.Metric, run int, rows study.Rows, scores []float64, s *survey) error {
	positive, err := c.positive(m, s)
	if err != nil {
		return err
	}
	var classes []int32
	if c.list && isLoss(m) {
		classes, _, err = c.classes(rows, c.labels)
	} else {
		classes, err = c.flags(rows, positive)
	}
	if err != nil {
		return err
	} else if !isLoss(m) {
		judgeLabels(terms, m, scores, classes)
		return nil
	}
	loss, width, pair := c.loss(m, run), c.width(), make([]float64, 2)
	// Beside one score, the negative class has its complement, or else the threshold of a decision.
	rival := map[string]float64{topK: math.Nextafter(s.threshold(), 1)}[m.Name]
	complement := m.Name == logLoss || m.Name == brierLoss
	for row, class := range classes {
		its := scores[row*width:][:width]
		if !c.list {
			if pair[0], pair[1] = rival, its[0]; complement {
				pair[0] = 1 - its[0]
			}
			its = pair
		}
		terms[row] = loss(its, int(class))
	}
	return nil
}

func (c *Scores) loss(m *study.Metric, run int) func(scores []float64, class int) float64 {
	switch m.Name {
	case logLoss:
		return func(scores []float64, class int) float64 { return probability.LogLoss(scores, class, c.epsilons[run]) }
	case brierLoss:
		return probability.Brier
	case hingeLoss:
		return probability.Hinge
	}
	return func(scores []float64, class int) float64 {
		if probability.Ahead(scores, class) < study.Or(m.K, 2) {
			return 1
		}
		return 0
	}
}

// judgeLabels gives the area under the curve that each row's own labels make.
func judgeLabels(terms []float64, m *study.Metric, scores []float64, flags []int32) {
	width := len(scores) / len(terms)
	steps := make([]curve.Step, width)
	for row := range terms {
		for i := range steps {
			flag := float64(flags[row*width+i])
			steps[i] = curve.Step{Threshold: scores[row*width+i], FP: 1 - flag, TP: flag}
		}
		slices.SortFunc(steps, func(a, b curve.Step) int { return cmp.Compare(b.Threshold, a.Threshold) })
		s := curve.Stretch{Steps: steps[:0]}
		for i, step := range steps {
			if s.Negatives, s.Positives = s.Negatives+step.FP, s.Positives+step.TP; i+1 == width || steps[i+1].Threshold != step.Threshold {
				s.Steps = append(s.Steps, curve.Step{FP: s.Negatives, TP: s.Positives})
			}
		}
		terms[row] = figure(m, area(m, s), s.Totals)
	}
}
