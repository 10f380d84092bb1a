// Package ranked scores one list of items, by their relevance and their scores, as scikit-learn's ranking metrics do.
package ranked

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

type item struct{ truth, score float64 }

// List is one query's items, from the highest score. It can be used again.
type List struct {
	items    []item
	relevant int
	ideal    []float64
	// discounts holds 1/log2(rank+1) for each rank.
	discounts []float64
}

// Set ranks the items. Of equal scores the later comes first.
func (l *List) Set(truth, scores []float64) {
	l.items, l.relevant = l.items[:0], 0
	for i, grade := range slices.Backward(truth) {
		if l.items = append(l.items, item{grade, scores[i]}); grade > 0 {
			l.relevant++
		}
	}
	slices.SortStableFunc(l.items, func(a, b item) int { return cmp.Compare(b.score, a.score) })
	for len(l.discounts) < len(truth) {
		l.discounts = append(l.discounts, 1/math.Log2(float64(len(l.discounts)+2)))
	}
}

// tie is a run of equal scores, with the sum of their truth.
type tie struct {
	start, end int
	truth      float64
}

func (l *List) ties(ignore bool) iter.Seq[tie] {
	return func(yield func(tie) bool) {
		for start := 0; start < len(l.items); {
			t := tie{start, start + 1, l.items[start].truth}
			for ; !ignore && t.end < len(l.items) && l.items[t.end].score == l.items[start].score; t.end++ {
				t.truth += l.items[t.end].truth
			}
			if start = t.end; !yield(t) {
				return
			}
		}
	}
}

// DCG discounts by logarithms to base 2. Tied items share their gains, unless ties are ignored.
func (l *List) DCG(k int, ignoreTies bool) (sum float64) {
	for t := range l.ties(ignoreTies) {
		if t.start >= k {
			break
		}
		for _, discount := range l.discounts[t.start:min(k, t.end)] {
			sum += t.truth / float64(t.end-t.start) * discount
		}
	}
	return sum
}

// NDCG is 0 if nothing is relevant.
func (l *List) NDCG(k int, ignoreTies bool) float64 {
	l.ideal = l.ideal[:0]
	for _, it := range l.items {
		if it.truth > 0 {
			l.ideal = append(l.ideal, -it.truth)
		}
	}
	slices.Sort(l.ideal)
	var best float64
	for i, grade := range l.ideal[:min(k, len(l.ideal))] {
		best -= grade * l.discounts[i]
	}
	if best == 0 {
		return 0
	}
	return l.DCG(k, ignoreTies) / best
}

// ReciprocalRank is that of the first relevant item among the top k, or else 0.
func (l *List) ReciprocalRank(k int) float64 {
	if at := slices.IndexFunc(l.items, func(it item) bool { return it.truth > 0 }); at >= 0 && at < k {
		return 1 / float64(at+1)
	}
	return 0
}

// Coverage is the rank of the last relevant item. Here and below, truth is 0 or 1 and tied items all have their worst rank.
func (l *List) Coverage() (rank float64) {
	for t := range l.ties(false) {
		if t.truth > 0 {
			rank = float64(t.end)
		}
	}
	return rank
}

// AveragePrecision is 1 if nothing is relevant.
func (l *List) AveragePrecision() float64 {
	if l.relevant == 0 {
		return 1
	}
	var found, sum float64
	for t := range l.ties(false) {
		found += t.truth
		sum += t.truth * found / float64(t.end)
	}
	return sum / found
}

// Loss is the share of the pairs of a relevant and another item in which the relevant one is not ahead.
func (l *List) Loss() float64 {
	var found, wrong float64
	for t := range l.ties(false) {
		found += t.truth
		wrong += t.truth * (float64(t.end) - found)
	}
	return wrong / float64(max(1, l.relevant*(len(l.items)-l.relevant)))
}
