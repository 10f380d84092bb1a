package compare

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/nearest"
	"lodepipe/stages"
	"lodepipe/stages/dense"
)

func (o *Options) vectorScorer(p *stages.Planner) rowScorer {
	metric := dense.Metric(p, o.Options)
	if o.Distance && metric == nearest.Dot {
		p.Problemf("distance", "dot has no distance; remove `distance`, or use cosine")
	}
	return func(batch arrow.Record, left, right string) (func(int) (float64, error), error) {
		lefts, errLeft := dense.Read(columnar.Column(batch, left))
		rights, errRight := dense.Read(columnar.Column(batch, right))
		var bufferA, bufferB []float64
		return func(row int) (float64, error) {
			a, _ := lefts.At(row)
			b, _ := rights.At(row)
			return o.scoreVectors(metric, a.Floats(&bufferA), b.Floats(&bufferB))
		}, errors.Join(errLeft, errRight)
	}
}

func (o *Options) scoreVectors(metric nearest.Metric, a, b []float64) (float64, error) {
	if len(a) != len(b) {
		return 0, fmt.Errorf("%q has %d numbers and %q has %d; compare vectors from the same model", o.Left, len(a), o.Right, len(b))
	}
	score := metric.Score(a, b)
	if math.IsNaN(score) {
		return 0, fmt.Errorf("%q or %q %w", o.Left, o.Right, nearest.ErrNotFinite)
	}
	if o.Distance {
		return 1 - score, nil
	}
	return score, nil
}
