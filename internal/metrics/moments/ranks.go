package moments

import (
	"cmp"
	"slices"
)

// Ranking is values that have been sorted once, to be ranked under many weightings.
type Ranking struct {
	values, ranks []float64
	order         []int32
}

// Rank sorts values, and keeps them.
func Rank(values []float64) *Ranking {
	order := make([]int32, len(values))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
	return &Ranking{values, make([]float64, len(values)), order}
}

// centred gives each value the mean rank of its ties, less the mean of all ranks.
func (r *Ranking) centred(counts []float64, total float64) []float64 {
	before := -total / 2
	for rest := r.order; len(rest) > 0; {
		ties, count := 0, 0.0
		for ; ties < len(rest) && r.values[rest[ties]] == r.values[rest[0]]; ties++ {
			count += counts[rest[ties]]
		}
		for _, row := range rest[:ties] {
			r.ranks[row] = before + count/2
		}
		before, rest = before+count, rest[ties:]
	}
	return r.ranks
}

// Spearman is the rank correlation of pairs that each occur so many times.
func Spearman(x, y *Ranking, counts []float64) float64 {
	var total, xx, yy, xy float64
	for _, count := range counts {
		total += count
	}
	xs, ys := x.centred(counts, total), y.centred(counts, total)
	for i, count := range counts {
		xx, yy, xy = xx+count*xs[i]*xs[i], yy+count*ys[i]*ys[i], xy+count*xs[i]*ys[i]
	}
	return correlation(xy, xx, yy)
}
