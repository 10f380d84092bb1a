package changes

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/columnar/celltext"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// The outputs of the merge: the next ledger, the rows that are added or changed, and the deleted keys.
const (
	entriesPort = iota
	verdictsPort
	gonePort
)

var verdictSchema = arrow.NewSchema(append(keyed.Words(keyed.At), stateField), nil)

func (d *diff) goneSchema() *arrow.Schema {
	return arrow.NewSchema(append(keyed.Words(keyed.At), d.stored.Fields()...), nil)
}

// hashed views a batch of prints or of the ledger.
type hashed struct {
	arrow.Record
	keys, values keyed.Keys
	folders      *array.String
}

func view(batch arrow.Record) hashed {
	values := keyed.Keys{Highs: columnar.Values[int64](batch, rowHigh), Lows: columnar.Values[int64](batch, rowLow)}
	return hashed{batch, keyed.KeysOf(batch), values, columnar.Strings(batch, folderColumn)}
}

// merge walks one task's rows and ledger entries together, both in the order of their keys' hashes.
type merge struct {
	*diff
	task stages.Task
	// kept are the partitions that stay as they are, since this run has no rows for them.
	kept map[string]bool
	// last is the key of the row before, which is at lastAt unless that is negative.
	last   keyed.Key
	lastAt stages.Position

	next func() (arrow.Record, error, bool)
	stop func()
	// old is the ledger's current batch, in which row is the next entry. Its rows that no new row met are carried or gone.
	old           hashed
	states        []state
	row           int
	carried, gone []int32
}

func (d *diff) openMerge(task stages.Task) (stages.Operator, error) {
	m := &merge{diff: d, task: task, kept: map[string]bool{}, lastAt: -1}
	if !d.sink.DropPartitions && len(d.folders) > 0 {
		for _, folder := range d.folders {
			m.kept[folder] = true
		}
		for batch, err := range task.Side(2) {
			if err != nil {
				return nil, err
			}
			produced := columnar.Strings(batch, folderColumn)
			for row := range produced.Len() {
				delete(m.kept, produced.Value(row))
			}
		}
	}
	m.next, m.stop = iter.Pull2(task.Side(1))
	return m, nil
}

func (m *merge) Close() { m.stop() }

func (m *merge) Push(_ context.Context, batch stages.Batch) error {
	rows, positions := view(batch.Record), columnar.Values[stages.Position](batch.Record, keyed.At)
	states := make([]state, len(positions))
	var told []int32
	for row, at := range positions {
		key := rows.keys.At(row)
		if key == m.last && m.lastAt >= 0 {
			return &stages.RowError{Table: m.prints, At: at, Err: fmt.Errorf("the key %s is also that of row %d; remove the repeats with `dedup`, or add a column to `key`",
				m.spellKey(rows, row), m.task.Ordinals(m.prints).Of(m.lastAt)+1)}
		}
		m.last, m.lastAt = key, at
		met, err := m.seek(&key)
		if states[row] = added; met {
			states[row], err = m.judge(rows.values.At(row), at)
			m.row++
		}
		if err != nil {
			return err
		}
		if states[row] != same {
			told = append(told, int32(row))
		}
	}
	stated := columnar.With(batch.Record, stateField, columnar.Numbers(states))
	return cmp.Or(m.task.Emit(entriesPort, columnar.Project(stated, m.entries)), m.task.Emit(verdictsPort, columnar.Take(columnar.Project(stated, verdictSchema), told)))
}

func (m *merge) Flush(context.Context) error {
	_, err := m.seek(nil)
	return err
}

// seek settles the entries before a key, or all for nil, and says whether the next one has that key.
func (m *merge) seek(key *keyed.Key) (bool, error) {
	for {
		for ; m.row < len(m.states); m.row++ {
			// The entry of a deleted key has done its duty once its run has finished.
			if m.states[m.row] == deleted && !m.unfinished {
				continue
			}
			if old := m.old.keys.At(m.row); key != nil && !old.Before(*key) {
				return old == *key, nil
			}
			if kept, err := m.isKept(); err != nil {
				return false, err
			} else if kept {
				m.carried = append(m.carried, int32(m.row))
			} else {
				m.gone = append(m.gone, int32(m.row))
			}
		}
		if err := m.emitUnmet(); err != nil {
			return false, err
		}
		batch, err, more := m.next()
		if !more || err != nil {
			return false, err
		}
		m.old, m.states, m.row = view(batch), columnar.Values[state](batch, stateColumn), 0
	}
}

// owed is what must be said again of the current entry.
func (m *merge) owed() state {
	if m.unfinished {
		return m.states[m.row]
	}
	return same
}

// isKept says whether the current entry's row stays in the output without passing through this run.
func (m *merge) isKept() (bool, error) {
	if len(m.kept) == 0 || !m.kept[m.old.folders.Value(m.row)] {
		return false, nil
	}
	if m.owed() != same {
		return true, fmt.Errorf("the run that last changed the partition %s of %s did not finish, and this one has no rows for it, so those changes would be lost; run the job for that partition first, or delete its folder",
			m.old.folders.Value(m.row), m.sink.Path)
	}
	return true, nil
}

// judge compares a row with the current entry, which has its key.
func (m *merge) judge(values keyed.Key, at stages.Position) (state, error) {
	switch kept, err := m.isKept(); {
	case err != nil:
		return same, err
	case kept:
		return same, &stages.RowError{Table: m.prints, At: at, Err: fmt.Errorf("the key %s is also in the partition %s, which stays from an earlier run; add the partition's columns to `key`, or set `drop_partitions: true`",
			m.spellKey(m.old, m.row), m.old.folders.Value(m.row))}
	case m.owed() == added:
		return added, nil
	case m.owed() == same && values == m.old.values.At(m.row):
		return same, nil
	}
	return changed, nil
}

func (m *merge) emitUnmet() error {
	enter := func(rows []int32, s state) (arrow.Record, error) {
		entries := columnar.With(columnar.Take(columnar.Project(m.old, m.entries), rows), stateField, columnar.Numbers(slices.Repeat([]state{s}, len(rows))))
		return entries, m.task.Emit(entriesPort, entries)
	}
	if len(m.carried)+len(m.gone) == 0 {
		return nil
	}
	_, failure := enter(m.carried, same)
	gone, err := enter(m.gone, deleted)
	m.carried, m.gone = nil, nil
	// Position 0 sends every deleted key to the first shard.
	first := []arrow.Array{columnar.Numbers(make([]int64, gone.NumRows()))}
	return cmp.Or(failure, err, m.task.Emit(gonePort, keyed.Record(m.goneSchema(), first, columnar.Project(gone, m.stored).Columns())))
}

func (d *diff) spellKey(batch arrow.Record, row int) string {
	var parts []string
	for _, name := range columnar.Names(d.key) {
		parts = append(parts, fmt.Sprintf("%s = %.200s", name, celltext.JSON(columnar.Column(batch, keyPrefix+name))(nil, row)))
	}
	return strings.Join(parts, ", ")
}
