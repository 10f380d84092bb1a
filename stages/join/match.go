package join

import (
	"context"
	"iter"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// matcher pairs right rows with the positions of left rows. Each left row gets its matches in the right's order.
type matcher struct {
	task          stages.Task
	schema, cargo *arrow.Schema
	lefts         *keyed.Cursor
	// once says that one match is enough, and last is the key that has had it.
	once bool
	last *keyed.Key
}

func (m *matcher) push(_ context.Context, batch stages.Batch) error {
	keys, cargo := keyed.KeysOf(batch), columnar.Project(batch, m.cargo)
	var rows []int32
	var positions []int64
	flush := func() error {
		for start, end := range pieces(cargo, rows) {
			at := []arrow.Array{columnar.Numbers(positions[start:end])}
			if err := m.task.Emit(0, keyed.Record(m.schema, at, columnar.Take(cargo, rows[start:end]).Columns())); err != nil {
				return err
			}
		}
		rows, positions = rows[:0], make([]int64, 0, len(positions))
		return nil
	}
	var first, next int
	var seen arrow.Record
	var lefts []int64
	pair := func(left arrow.Record, start, end int) error {
		if left != seen {
			seen, lefts = left, columnar.Values[int64](left, keyed.At)
		}
		for row := first; row < next && (row == first || !m.once); row++ {
			for range end - start {
				rows = append(rows, int32(row))
			}
			if positions = append(positions, lefts[start:end]...); len(rows) >= columnar.BatchRows {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for ; first < len(keys.Highs); first = next {
		key := keys.At(first)
		for next < len(keys.Highs) && keys.At(next) == key {
			next++
		}
		if m.once && m.last != nil && *m.last == key {
			continue
		}
		if err := m.lefts.Run(key, pair); err != nil {
			return err
		}
	}
	m.last = new(keys.At(first - 1))
	return flush()
}

// pieces cuts a rising list of a batch's rows into ranges that take about a batch's bytes, however often a large row repeats.
func pieces(batch arrow.Record, rows []int32) iter.Seq2[int, int] {
	// A row that repeats no more than this is not worth measuring.
	const few = 8
	return func(yield func(start, end int) bool) {
		usual := columnar.Size(batch) / batch.NumRows()
		start, bytes, size := 0, int64(0), usual
		for i, row := range rows {
			if i == 0 || row != rows[i-1] {
				if size = usual; i+few < len(rows) && rows[i+few] == row {
					size = columnar.RowSize(batch, int(row))
				}
			}
			if bytes += size; bytes >= columnar.BatchBytes || i == len(rows)-1 {
				if !yield(start, i+1) {
					return
				}
				start, bytes = i+1, 0
			}
		}
	}
}

// attacher gives each left row its matches.
type attacher struct {
	task    stages.Task
	how     string
	added   []arrow.Field
	cargo   *arrow.Schema
	matches *stages.Aligned
}

func (a *attacher) push(_ context.Context, batch stages.Batch) error {
	matched := make([]bool, batch.NumRows())
	// rows and partners pair left rows with matches. next is the first left row that has not been listed.
	var rows, partners []int32
	var next int32
	unmatchedUntil := func(end int32) {
		for ; a.how == "left" && next < end; next++ {
			rows, partners = append(rows, next), append(partners, -1)
		}
	}
	for matches, err := range a.matches.For(batch) {
		if err != nil {
			return err
		}
		found := keyed.Found(matches, batch, matched)
		if a.how == "anti" {
			continue
		}
		for i, row := range found {
			unmatchedUntil(row)
			rows, partners, next = append(rows, row), append(partners, int32(i)), row+1
		}
		if err := a.emit(batch.Record, rows, columnar.Project(matches, a.cargo), partners); err != nil {
			return err
		}
		rows, partners = rows[:0], partners[:0]
	}
	if a.how == "left" {
		unmatchedUntil(int32(len(matched)))
		return a.emit(batch.Record, rows, nil, partners)
	}
	if a.how == "anti" {
		if err := a.task.Emit(0, keyed.Marked(batch.Record, matched, false)); err != nil {
			return err
		}
	}
	return a.task.Emit(1, keyed.Marked(batch.Record, matched, a.how == "anti"))
}

// emit gives rows of left beside their partners in cargo, or beside nulls if there is none.
func (a *attacher) emit(left arrow.Record, rows []int32, cargo arrow.Record, partners []int32) error {
	for start, end := range pieces(left, rows) {
		out := columnar.Take(left, rows[start:end])
		for i, field := range a.added {
			if cargo == nil {
				out = columnar.With(out, field, columnar.Nulls(field.Type, end-start))
			} else {
				out = columnar.With(out, field, columnar.TakeColumn(cargo.Column(i), partners[start:end]))
			}
		}
		if err := a.task.Emit(0, out); err != nil {
			return err
		}
	}
	return nil
}
