package dedup

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
	"lodepipe/stages/repeats"
)

var similarityField = arrow.Field{Name: similarity, Type: arrow.PrimitiveTypes.Float64, Nullable: true}

// splitter deals a shard's rows to the kept and removed outputs.
type splitter struct {
	input           *stages.Table
	id, duplicateOf arrow.Field
	// numbered says that ids are row numbers, which the splitter adds.
	numbered bool

	task     stages.Task
	ordinals stages.Ordinals
	matches  *stages.Aligned
}

func (s splitter) open(task stages.Task) (stages.Operator, error) {
	s.task, s.ordinals, s.matches = task, task.Ordinals(s.input), stages.NewAligned(task.Side(1), repeats.At)
	return &s, nil
}

func (s *splitter) Push(_ context.Context, batch stages.Batch) error {
	rows := batch.Record
	if s.numbered {
		ids, first := make([]int64, rows.NumRows()), s.ordinals.Of(batch.Start)
		for i := range ids {
			ids[i] = first + int64(i)
		}
		rows = columnar.With(rows, s.id, columnar.Numbers(ids))
	}
	gone := make([]bool, rows.NumRows())
	for matches, err := range s.matches.For(batch) {
		if err != nil {
			return err
		}
		removed := make([]int32, matches.NumRows())
		for i, at := range columnar.Values[stages.Position](matches, repeats.At) {
			removed[i], gone[at-batch.Start] = int32(at-batch.Start), true
		}
		out := columnar.With(columnar.Take(rows, removed), s.duplicateOf, s.keptIDs(matches))
		out = columnar.With(out, similarityField, columnar.Numbers(slices.Repeat([]float64{1}, len(removed))))
		if err := s.task.Emit(1, out); err != nil {
			return err
		}
	}
	kept := make([]int32, 0, len(gone))
	for row, isGone := range gone {
		if !isGone {
			kept = append(kept, int32(row))
		}
	}
	if len(kept) < len(gone) {
		rows = columnar.Take(rows, kept)
	}
	return s.task.Emit(0, rows)
}

func (s *splitter) keptIDs(matches arrow.Record) arrow.Array {
	if !s.numbered {
		return columnar.Column(matches, repeats.FirstID)
	}
	ids := make([]int64, matches.NumRows())
	for i, at := range columnar.Values[stages.Position](matches, repeats.First) {
		ids[i] = s.ordinals.Of(at)
	}
	return columnar.Numbers(ids)
}

func (*splitter) Flush(context.Context) error { return nil }
func (s *splitter) Close()                    { s.matches.Close() }
