package moments

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Whole numbers shift exactly, so the shifted pair must have the very same moments.
func TestAShiftOrRepeatedRowsChangeNoBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var plain, shifted Pair
	var xs, ys, weights []float64
	for range 700 {
		x, y, times := float64(random.IntN(100)), float64(random.IntN(9)), random.IntN(4)
		plain.Add(slices.Repeat([]float64{x}, times), slices.Repeat([]float64{x + y}, times), nil)
		xs, ys, weights = append(xs, x+1e15), append(ys, x+y-3e14), append(weights, float64(times))
	}
	shifted.Add(xs, ys, weights)
	if a, b := plain.X.Variance(&plain.Weight), shifted.X.Variance(&shifted.Weight); a != b || !(a > 0) {
		t.Errorf("the variances are %v and %v", a, b)
	}
	if a, b := plain.Correlation(), shifted.Correlation(); a != b {
		t.Errorf("the correlations are %v and %v", a, b)
	}
}

func TestOverflowIsNaN(t *testing.T) {
	var pair Pair
	if pair.Add([]float64{1e200, 2e200, 0}, []float64{1, 2, 3}, nil); !math.IsNaN(pair.Correlation()) {
		t.Errorf("got %v", pair.Correlation())
	}
}

func TestSpearmanIsPearsonOfTheRanksOfRepeatedRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var xs, ys, counts []float64
	var repeated [2][]float64
	for range 60 {
		x, y, times := float64(random.IntN(9)), float64(random.IntN(30)), random.IntN(4)
		xs, ys, counts = append(xs, x), append(ys, x+y), append(counts, float64(times))
		for range times {
			repeated[0], repeated[1] = append(repeated[0], x), append(repeated[1], x+y)
		}
	}
	for _, values := range repeated {
		sorted := slices.Sorted(slices.Values(values))
		for i, value := range values {
			start, _ := slices.BinarySearch(sorted, value)
			end, _ := slices.BinarySearch(sorted, value+0.5)
			values[i] = float64(start+end) / 2
		}
	}
	var ranks Pair
	ranks.Add(repeated[0], repeated[1], nil)
	if got := Spearman(Rank(xs), Rank(ys), counts); !(math.Abs(got-ranks.Correlation()) < 1e-14) {
		t.Errorf("got %v, want %v", got, ranks.Correlation())
	}
}
