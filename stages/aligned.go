package stages

import (
	"iter"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
)

// Aligned reads a side input in step with the first input. The side input is
// routed by, and ordered by, a column of the first input's positions.
type Aligned struct {
	column string
	next   func() (arrow.Record, error, bool)
	// Close ends the reading.
	Close func()
	rest  arrow.Record
}

// NewAligned starts to read a side input.
func NewAligned(side columnar.Batches, column string) *Aligned {
	next, stop := iter.Pull2(side)
	return &Aligned{column: column, next: next, Close: stop}
}

// For returns the side rows for the next batch of the first input, in one or more parts.
func (a *Aligned) For(batch Batch) columnar.Batches {
	return func(yield func(arrow.Record, error) bool) {
		for {
			if a.rest == nil || a.rest.NumRows() == 0 {
				rest, err, more := a.next()
				if !more {
					return
				} else if err != nil {
					yield(nil, err)
					return
				}
				a.rest = rest
			}
			n, _ := slices.BinarySearch(columnar.Values[Position](a.rest, a.column), batch.Start+Position(batch.NumRows()))
			part := a.rest.NewSlice(0, int64(n))
			a.rest = a.rest.NewSlice(int64(n), a.rest.NumRows())
			if n == 0 || !yield(part, nil) {
				return
			}
		}
	}
}
