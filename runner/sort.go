package runner

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
	"lodepipe/stages"
)

// sorter orders any number of rows within a memory budget. Ties keep their order.
type sorter struct {
	store  storage.Store
	schema *arrow.Schema
	order  []columnar.SortKey
	// budget is the bytes of rows that are sorted at once; more go to the file at path.
	budget int64
	path   string
}

func (s sorter) sorted(ctx context.Context, input iter.Seq2[stages.Batch, error]) iter.Seq2[stages.Batch, error] {
	return func(yield func(stages.Batch, error) bool) {
		stopped := false
		err := s.sort(ctx, input, func(batch arrow.Record) error {
			if stopped = !yield(stages.Batch{Record: batch}, nil); stopped {
				return context.Canceled
			}
			return nil
		})
		if err != nil && !stopped {
			yield(stages.Batch{}, err)
		}
	}
}

func (s sorter) sort(ctx context.Context, input iter.Seq2[stages.Batch, error], emit func(arrow.Record) error) error {
	var pending gathered
	var file *taskWriter
	runs := 0
	writeRun := func() error {
		runs++
		// Small blocks let the merge hold one of each run.
		return s.sortInMemory(pending.drain(), s.budget/256, func(batch arrow.Record) error { return file.writeBlock(runs-1, batch) })
	}
	for batch, err := range input {
		if err != nil {
			return err
		}
		if !pending.add(batch.Record, s.budget) {
			continue
		}
		if file == nil {
			if file, err = newTaskWriter(ctx, s.store, s.path); err != nil {
				return err
			}
			defer s.store.Delete(ctx, s.path) //nolint:errcheck // the work folder goes at the end
			defer file.file.Discard()
		}
		if err := writeRun(); err != nil {
			return err
		}
	}
	if file == nil {
		return s.sortInMemory(pending.drain(), columnar.BatchBytes, emit)
	}
	if err := writeRun(); err != nil {
		return err
	}
	if err := file.commit(); err != nil {
		return err
	}
	cursors := make([]runCursor, runs)
	for _, b := range file.Blocks {
		cursors[b.Part].unread = append(cursors[b.Part].unread, span{file: s.path, block: b, end: b.Rows})
	}
	return s.merge(ctx, cursors, emit)
}

func (s sorter) sortInMemory(batches []arrow.Record, batchBytes int64, emit func(arrow.Record) error) error {
	if len(batches) == 0 {
		return nil
	}
	all, err := columnar.Concat(batches)
	if err != nil {
		return err
	}
	for batch := range takeBatches(all, columnar.SortedRows(all, s.order), batchBytes) {
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// runCursor is a place in a sorted run: rows from next on in batch, then unread.
type runCursor struct {
	batch  arrow.Record
	key    columnar.KeyFunc
	next   int
	unread []span
}

func (c *runCursor) rows() int {
	if c.batch == nil {
		return 0
	}
	return int(c.batch.NumRows())
}

// merge finds the loaded block that ends first. No unread row can come before
// that end, so the rows up to it are sorted and emitted, and it repeats.
func (s sorter) merge(ctx context.Context, cursors []runCursor, emit func(arrow.Record) error) error {
	for {
		cursors = slices.DeleteFunc(cursors, func(c runCursor) bool { return c.next == c.rows() && len(c.unread) == 0 })
		if len(cursors) == 0 {
			return nil
		}
		var bound, key []byte
		first := 0
		for i := range cursors {
			c := &cursors[i]
			if c.next == c.rows() {
				batch, err := c.unread[0].read(ctx, s.store, s.schema)
				if err != nil {
					return err
				}
				*c = runCursor{batch, columnar.RowKey(batch, s.order), 0, c.unread[1:]}
			}
			if last := c.key(nil, c.rows()-1); i == 0 || bytes.Compare(last, bound) < 0 {
				bound, first = last, i
			}
		}
		var ready []arrow.Record
		for i := range cursors {
			c := &cursors[i]
			end := c.next + sort.Search(c.rows()-c.next, func(row int) bool {
				key = c.key(key[:0], c.next+row)
				order := bytes.Compare(key, bound)
				return order > 0 || order == 0 && i > first
			})
			if end > c.next {
				ready, c.next = append(ready, c.batch.NewSlice(int64(c.next), int64(end))), end
			}
		}
		if err := s.sortInMemory(ready, columnar.BatchBytes, emit); err != nil {
			return err
		}
	}
}
