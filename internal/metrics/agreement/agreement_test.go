package agreement

import (
	"math"
	"testing"
)

func TestTwoBillionRows(t *testing.T) {
	const quarter = 500_000_000
	independent := Table{Classes: Sizes{2 * quarter: 2}, Clusters: Sizes{2 * quarter: 2}, Cells: Sizes{quarter: 4}}
	pairs, err := independent.Pairs()
	const across = 4 * quarter * quarter
	if want := (Pairs{across, across, across, 4 * quarter * (quarter - 1)}); err != nil || pairs != want {
		t.Errorf("got %v, %v, want %v", pairs, err, want)
	}
	// Twice the rows times the information tends to chi-squared, here with one degree of freedom.
	if got := independent.expectedMutualInfo() * 8 * quarter; math.Abs(got-1) > 1e-5 {
		t.Errorf("chi-squared has the mean %v", got)
	}
	if _, err := (Table{Cells: Sizes{quarter: 7}}).Pairs(); err == nil {
		t.Error("the pairs of 3.5 billion rows were counted")
	}
}
