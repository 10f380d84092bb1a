// Package agreement scores two partitions of the same rows, as scikit-learn does. Every score follows from how many
// classes, clusters and cells of their contingency table have each size, which takes little room however many there are.
package agreement

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// Sizes counts the parts of each size.
type Sizes map[int64]int64

// Table describes a contingency table of true classes and predicted clusters.
type Table struct{ Classes, Clusters, Cells Sizes }

func (s Sizes) sorted() []int64 { return slices.Sorted(maps.Keys(s)) }

func (s Sizes) totals() (parts, rows, pairs int64) {
	for size, count := range s {
		parts, rows, pairs = parts+count, rows+count*size, pairs+count*size*(size-1)
	}
	return parts, rows, pairs
}

// maxRows is the most rows whose ordered pairs an int64 counts.
const maxRows = 3_000_000_000

// Pairs counts ordered pairs of rows. A pair is positive if it shares a cluster.
type Pairs struct{ TN, FP, FN, TP int64 }

// Pairs is pair_confusion_matrix.
func (t Table) Pairs() (Pairs, error) {
	_, rows, both := t.Cells.totals()
	_, _, actual := t.Classes.totals()
	_, _, predicted := t.Clusters.totals()
	if rows > maxRows {
		return Pairs{}, fmt.Errorf("there are %d rows, and the pairs of at most %d can be counted; evaluate a sample", rows, int64(maxRows))
	}
	return Pairs{TN: rows*(rows-1) - actual - predicted + both, FP: predicted - both, FN: actual - both, TP: both}, nil
}

// Rand is rand_score.
func (p Pairs) Rand() float64 {
	if p.FP+p.FN == 0 {
		return 1
	}
	return float64(p.TN+p.TP) / float64(p.TN+p.TP+p.FP+p.FN)
}

// AdjustedRand is adjusted_rand_score.
func (p Pairs) AdjustedRand() float64 {
	if p.FP+p.FN == 0 {
		return 1
	}
	tn, fp, fn, tp := float64(p.TN), float64(p.FP), float64(p.FN), float64(p.TP)
	return 2 * (tp*tn - fn*fp) / ((tp+fn)*(fn+tn) + (tp+fp)*(fp+tn))
}

// FowlkesMallows is fowlkes_mallows_score.
func (p Pairs) FowlkesMallows() float64 {
	if p.TP == 0 {
		return 0
	}
	return math.Sqrt(float64(p.TP)/float64(p.TP+p.FP)) * math.Sqrt(float64(p.TP)/float64(p.TP+p.FN))
}
