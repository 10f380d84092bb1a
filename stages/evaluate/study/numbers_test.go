package study_test

import (
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages/evaluate/study"
)

// Probabilities under 6e-5 are subnormal in float16.
func TestSubnormalHalvesKeepTheirValue(t *testing.T) {
	halves := columnar.NewFixed(arrow.FixedWidthTypes.Float16, []uint16{1, 0x0200, 0x8003, 0x3c00, 0x7bff}, columnar.Validity{})
	if got, want := study.Floats(halves), []float64{0x1p-24, 0x1p-15, -0x3p-24, 1, 65504}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
