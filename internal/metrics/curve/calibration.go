package curve

import (
	"math"
	"slices"
	"sort"
)

// Calibration is a way to bin probabilities. Quantile bins need every weight to be 1.
type Calibration struct {
	Bins     int
	Quantile bool
}

// Segment is consecutive steps that fall in one bin.
type Segment struct {
	// Score is that of its first step. Sum is the weighted sum of its scores.
	Score, Sum, Weight, Positives float64
}

// edges gives the inner edges of uniform bins, or the places of quantile bins' among the rising scores, rounded as NumPy's are.
func (c Calibration) edges(t Totals) []float64 {
	edges := make([]float64, c.Bins-1)
	for i := range edges {
		if edges[i] = float64(i+1) * (1 / float64(c.Bins)); c.Quantile {
			edges[i] = (t.Negatives + t.Positives - 1) * (edges[i] * 100 / 100)
		}
	}
	return edges
}

// Segments sums a stretch. The scores that a quantile lies between get segments of their own.
func (c Calibration) Segments(s Stretch) (segments []Segment) {
	marks := c.edges(s.Totals)
	if c.Quantile {
		var ranks []float64
		for _, place := range marks {
			below := math.Floor(place)
			ranks = append(ranks, below-0.5, below+0.5, below+1.5)
		}
		marks = slices.Sorted(slices.Values(ranks))
	}
	last, above, previous := s.Start, len(marks), -1
	for _, step := range s.Steps {
		// With ranks, a step that a mark splits is followed by a new segment as well.
		low, high := step.Threshold, step.Threshold
		if total := s.Negatives + s.Positives; c.Quantile {
			low, high = total-step.FP-step.TP, total-last.FP-last.TP-1
		}
		for above > 0 && marks[above-1] >= high {
			above--
		}
		split := above > 0 && marks[above-1] >= low
		if above != previous || split {
			segments, previous = append(segments, Segment{Score: step.Threshold}), above
		}
		segment, weight := &segments[len(segments)-1], step.FP-last.FP+(step.TP-last.TP)
		segment.Sum, segment.Weight, segment.Positives = segment.Sum+weight*step.Threshold, segment.Weight+weight, segment.Positives+(step.TP-last.TP)
		last = step
	}
	return segments
}

// Points gives, from all of a series' segments, the share of positives and the mean score of each bin that has any.
func (c Calibration) Points(segments []Segment, t Totals) (positives, means []float64) {
	edges := c.edges(t)
	if c.Quantile && segments != nil {
		edges = quantiles(segments, edges)
	}
	bins := make([]Segment, c.Bins)
	for _, s := range segments {
		bin := &bins[sort.SearchFloat64s(edges, s.Score)]
		bin.Sum, bin.Weight, bin.Positives = bin.Sum+s.Sum, bin.Weight+s.Weight, bin.Positives+s.Positives
	}
	for _, bin := range bins {
		if bin.Weight != 0 {
			positives, means = append(positives, bin.Positives/bin.Weight), append(means, bin.Sum/bin.Weight)
		}
	}
	return positives, means
}

func quantiles(segments []Segment, places []float64) (values []float64) {
	through, total := make([]float64, len(segments)), 0.0
	for i := range through {
		total += segments[len(segments)-1-i].Weight
		through[i] = total
	}
	at := func(rank float64) float64 {
		return segments[max(0, len(segments)-1-sort.SearchFloat64s(through, rank+1))].Score
	}
	for _, place := range places {
		rank, part := math.Modf(place)
		// NumPy interpolates from the nearer end. The conversions forbid a fused multiply-add.
		if low, high := at(rank), at(rank+1); part < 0.5 {
			values = append(values, low+float64((high-low)*part))
		} else {
			values = append(values, high-float64((high-low)*(1-part)))
		}
	}
	return values
}
