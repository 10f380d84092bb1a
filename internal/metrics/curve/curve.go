// Package curve computes ROC, precision-recall, DET and calibration curves and the areas
// under them, as scikit-learn does, from consecutive stretches of the sorted scores.
package curve

import "math"

// Step is the weight of the negatives and of the positives that score at least Threshold.
type Step struct{ Threshold, FP, TP float64 }

// Totals is the weight of each class.
type Totals struct{ Negatives, Positives float64 }

// Stretch is some consecutive steps, by falling threshold.
type Stretch struct {
	// Start is the step before them, whose threshold is not set.
	Start Step
	Steps []Step
	Totals
}

// ROCArea is the stretch's share of the area under the ROC curve, up to a false positive rate.
func (s Stretch) ROCArea(maxFPR float64) (area float64) {
	end, last := maxFPR*s.Negatives, s.Start
	for _, step := range s.Steps {
		if step.FP > end && maxFPR < 1 {
			if width := end - last.FP; width > 0 {
				area += width * (2*last.TP + (step.TP-last.TP)*width/(step.FP-last.FP))
			}
			break
		}
		area, last = area+(step.FP-last.FP)*(step.TP+last.TP), step
	}
	return area / 2 / s.Negatives / s.Positives
}

// ROCScore standardizes a whole curve's area by McClish's rule. It is NaN without both classes.
func (t Totals) ROCScore(area, maxFPR float64) float64 {
	if t.Negatives <= 0 || t.Positives <= 0 {
		return math.NaN()
	} else if maxFPR == 1 {
		return area
	}
	chance := maxFPR * maxFPR / 2
	return (1 + (area-chance)/(maxFPR-chance)) / 2
}

// TurnsBack says that negative weights make a rate fall, so that there is no area under the curve.
func (s Stretch) TurnsBack(recall bool) bool {
	last, slack := s.Start, 1e-12*math.Abs(s.Negatives+s.Positives)
	for _, step := range s.Steps {
		if recall && step.TP < last.TP-slack || !recall && step.FP < last.FP-slack {
			return true
		}
		last = step
	}
	return false
}

func (s Step) precision() float64 {
	if s.TP+s.FP == 0 {
		return 0
	}
	return s.TP / (s.TP + s.FP)
}

// AveragePrecision is the stretch's share of the sum of precision times the gain in recall.
func (s Stretch) AveragePrecision() (sum float64) {
	if s.Positives == 0 {
		return 0
	}
	last := s.Start.TP
	for _, step := range s.Steps {
		sum, last = sum+(step.TP-last)*step.precision(), step.TP
	}
	return sum / s.Positives
}

// PrecisionRecallArea is the stretch's share of the trapezoids under that curve.
func (s Stretch) PrecisionRecallArea() (area float64) {
	recall, precision := s.rates(PrecisionRecall, s.Start)
	if s.Start.FP == 0 && s.Start.TP == 0 {
		recall, precision = 0, 1
	}
	for _, step := range s.Steps {
		x, y := s.rates(PrecisionRecall, step)
		area, recall, precision = area+(x-recall)*(y+precision)/2, x, y
	}
	return area
}

// grid has the rates at which a drawn curve keeps a point. It is finer at the ends, which a DET chart stretches.
var grid = func() (rates []float64) {
	for rate := 1e-6; rate < 0.5; rate += min(rate*0.7, 0.02) {
		rates = append(rates, rate)
	}
	for i := len(rates) - 1; i >= 0; i-- {
		rates = append(rates, 1-rates[i])
	}
	return append(rates, 1)
}()

// Thin returns the steps on both sides of each line of a grid: a few hundred for a whole curve.
func (s Stretch) Thin() (kept []Step) {
	passed := func(from int, weight, total float64) int {
		for from < len(grid) && total > 0 && weight >= grid[from]*total {
			from++
		}
		return from
	}
	across, up, next := passed(0, s.Start.FP, s.Negatives), passed(0, s.Start.TP, s.Positives), 0
	for i, step := range s.Steps {
		if x, y := passed(across, step.FP, s.Negatives), passed(up, step.TP, s.Positives); x > across || y > up {
			kept = append(kept, s.Steps[max(next, i-1):i+1]...)
			across, up, next = x, y, i+1
		}
	}
	return kept
}
