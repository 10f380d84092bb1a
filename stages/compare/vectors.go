package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/stages"
)

var vectors = stages.Accepts{Name: "a list of numbers", Fits: func(t arrow.DataType) bool {
	list, ok := t.(arrow.ListLikeType)
	return ok && columnar.IsNumber(list.Elem())
}}

func (o *Options) vectorScorer(p *stages.Planner) rowScorer {
	if o.Qval != nil || o.Alpha != nil || o.Beta != nil {
		p.Problemf("", "`qval`, `alpha` and `beta` are for text; remove them to compare vectors")
	}
	if o.Distance && o.Scorer == "dot" {
		p.Problemf("distance", "dot has no distance; remove `distance`, or use cosine")
	}
	return func(batch arrow.Record, left, right string) (func(int) (float64, error), error) {
		a, errA := vectorsOf(columnar.Column(batch, left))
		b, errB := vectorsOf(columnar.Column(batch, right))
		return func(row int) (float64, error) { return o.scoreVectors(a(row), b(row)) }, errors.Join(errA, errB)
	}
}

// vectorsOf returns what gives a row's numbers, among which a null is NaN.
func vectorsOf(column arrow.Array) (func(row int) []float64, error) {
	lists := column.(array.ListLike)
	first, _ := lists.ValueOffsets(0)
	_, last := lists.ValueOffsets(lists.Len() - 1)
	cast, err := columnar.Cast(array.NewSlice(lists.ListValues(), first, last), arrow.PrimitiveTypes.Float64)
	return func(row int) []float64 {
		start, end := lists.ValueOffsets(row)
		numbers := cast.(*array.Float64)
		for i := start; numbers.NullN() > 0 && i < end; i++ {
			if numbers.IsNull(int(i - first)) {
				return slices.Repeat([]float64{math.NaN()}, int(end-start))
			}
		}
		return numbers.Float64Values()[start-first : end-first]
	}, err
}

func (o *Options) scoreVectors(a, b []float64) (float64, error) {
	if len(a) != len(b) {
		return 0, fmt.Errorf("%q has %d numbers and %q has %d; compare vectors from the same model", o.Left, len(a), o.Right, len(b))
	}
	var dot, squaresA, squaresB float64
	for i, x := range a {
		// The conversions forbid fused multiply-adds, so every CPU gives the same score.
		dot, squaresA, squaresB = dot+float64(x*b[i]), squaresA+float64(x*x), squaresB+float64(b[i]*b[i])
	}
	norms := math.Sqrt(squaresA) * math.Sqrt(squaresB)
	if math.IsNaN(norms) || math.IsInf(norms, 0) {
		return 0, fmt.Errorf("%q or %q holds a null, NaN or infinite number; filter out such rows first", o.Left, o.Right)
	}
	if o.Scorer == "dot" {
		return dot, nil
	}
	var cosine float64
	if norms > 0 {
		cosine = max(-1, min(1, dot/norms))
	}
	if o.Distance {
		return 1 - cosine, nil
	}
	return cosine, nil
}
