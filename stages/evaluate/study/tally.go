package study

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"lodepipe/columnar"
	"lodepipe/stages"
)

// maxSlices bounds the tallies that a task holds.
const maxSlices = 10_000

// Tally sums each group's rows into a T, whose zero value has seen none. Its exported fields pass between tasks.
type Tally[T any] struct {
	Name string
	// Reads are the columns that Add looks at.
	Reads []string
	// After, if set, is an earlier tally of the same rows, whose total for the group is the prior.
	After *Totals
	Add   func(t *T, run int, rows Rows, prior any) error
	// Merge must give the same total in any order and grouping: sum floats with package fsum.
	Merge func(into, from *T)
	// Finish may be nil. It sees a group's total, and writes rows of Details.
	Finish  func(t *T, prior any, out *Findings) error
	Details []*arrow.Schema
	// Costly keeps its figures from being resampled.
	Costly bool
}

// Totals is a planned tally.
type Totals struct {
	// Table has a row for each group. Load reads it, as a side input that is Whole.
	Table *stages.Table
	// Details has a table for each of the tally's.
	Details []*stages.Table

	decode func([]byte) (any, error)
	// of sums rows that are all in memory.
	of func(run int, rows Rows) (total, prior any, err error)
	// reads are the columns that this tally and those before it look at.
	reads []string
	// shared gives every slice the total of the Whole.
	shared bool
}

var stateSchema = arrow.NewSchema([]arrow.Field{Integer("run"), Text("slice"), {Name: "state", Type: arrow.BinaryTypes.Binary}}, nil)

// Side is the input with which a later step can Load the totals.
func (t *Totals) Side() stages.Input {
	return t.Table.Whole()
}

// Load reads each group's total, which is a *T. A nil Totals has none.
func (t *Totals) Load(task stages.Task, input int) (map[Group]any, error) {
	totals := map[Group]any{}
	if t == nil {
		return totals, nil
	}
	for batch, err := range task.Side(input) {
		if err != nil {
			return nil, err
		}
		for row := range int(batch.NumRows()) {
			group, state := stateAt(batch, row)
			if totals[group], err = t.decode(state); err != nil {
				return nil, err
			}
		}
	}
	for group := range totals {
		if t.shared {
			totals[group] = totals[Group{group.Run, Whole}]
		}
	}
	return totals, nil
}

func stateAt(batch arrow.Record, row int) (Group, []byte) {
	group := Group{int(columnar.Values[int64](batch, "run")[row]), columnar.Strings(batch, "slice").Value(row)}
	return group, columnar.Column(batch, "state").(*array.Binary).Value(row)
}

func decode[T any](state []byte) (*T, error) {
	t := new(T)
	return t, gob.NewDecoder(bytes.NewReader(state)).Decode(t)
}

func appendState(table *array.RecordBuilder, group Group, total any) error {
	var state bytes.Buffer
	err := gob.NewEncoder(&state).Encode(total)
	appendRow(table, int64(group.Run), group.Slice, state.Bytes())
	return err
}

// Sum plans a tally: partial totals for each shard, and one task that merges them.
func Sum[T any](s *Study, rows *Observed, tally Tally[T]) *Totals {
	totals := &Totals{reads: tally.Reads, of: tally.of, decode: func(state []byte) (any, error) { return decode[T](state) }}
	var sides []stages.Input
	read := rows
	if tally.After != nil {
		read = s.Again(rows, tally.After)
		sides, totals.reads = []stages.Input{tally.After.Side()}, slices.Concat(tally.Reads, tally.After.reads)
	}
	partials := s.Add(stages.Step{
		Name:    s.stepName(tally.Name),
		Inputs:  append([]stages.Input{read.Reads(tally.Reads...)}, sides...),
		Outputs: []stages.Output{{Schema: stateSchema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			priors, err := tally.After.Load(task, 1)
			return &adder[T]{Tally: tally, task: task, rows: rows, runs: len(s.Runs), priors: priors, totals: map[Group]*T{}}, err
		},
	})[0]
	merged := partials.Whole(columnar.Ascending("run", "slice")...)
	details := append(slices.Clone(tally.Details), stateSchema)
	tables := s.AddFigures(stages.Step{
		Name:   "merge " + tally.Name,
		Inputs: append([]stages.Input{merged}, sides...),
		Open: func(task stages.Task) (stages.Operator, error) {
			priors, err := tally.After.Load(task, 1)
			return &merger[T]{Tally: tally, study: s, task: task, priors: priors, out: s.Findings(details...)}, err
		},
	}, details...)
	totals.Details, totals.Table = tables[:len(tally.Details)], tables[len(tally.Details)]
	if tally.Finish != nil && !tally.Costly {
		s.Resample(rows, totals.reads, tally.estimate)
	}
	return totals
}

func (tally Tally[T]) of(run int, rows Rows) (total, prior any, err error) {
	if tally.After != nil {
		if prior, _, err = tally.After.of(run, rows); err != nil {
			return nil, nil, err
		}
	}
	t := new(T)
	return t, prior, tally.Add(t, run, rows, prior)
}

func (tally Tally[T]) estimate(run int, sample Rows) (Estimate, error) {
	return func(weights []float64, out *Findings) error {
		total, prior, err := tally.of(run, Rows{sample.Record, sample.Slice, weights})
		if err != nil {
			return err
		}
		return tally.Finish(total.(*T), prior, out)
	}, nil
}

// adder sums one shard.
type adder[T any] struct {
	Tally[T]
	task   stages.Task
	rows   *Observed
	runs   int
	priors map[Group]any
	totals map[Group]*T
}

var errSlices = fmt.Errorf("`by` gives more than %d slices; choose columns with fewer values", maxSlices)

func (a *adder[T]) Push(_ context.Context, batch stages.Batch) error {
	// Other steps' columns may ride along, and need not be cut into slices.
	own := columnar.SelectFields(a.rows.Schema, a.rows.Reads(a.Reads...).Reads)
	for rows := range a.rows.Groups(columnar.Project(batch.Record, own)) {
		for run := range a.runs {
			group := Group{run, rows.Slice}
			if a.totals[group] == nil {
				a.totals[group] = new(T)
			}
			if err := a.Add(a.totals[group], run, rows, a.priors[group]); err != nil {
				return err
			}
		}
		if len(a.totals) > (maxSlices+1)*a.runs {
			return errSlices
		}
	}
	return nil
}

func (a *adder[T]) Flush(context.Context) error {
	table := array.NewRecordBuilder(memory.DefaultAllocator, stateSchema)
	for _, group := range slices.SortedFunc(maps.Keys(a.totals), Group.Compare) {
		if err := appendState(table, group, a.totals[group]); err != nil {
			return err
		}
	}
	return a.task.Emit(0, table.NewRecord())
}

func (*adder[T]) Close() {}

// Compare orders groups by run, and then by slice.
func (g Group) Compare(other Group) int {
	return cmp.Or(cmp.Compare(g.Run, other.Run), cmp.Compare(g.Slice, other.Slice))
}

// merger merges the partial totals, which come group by group.
type merger[T any] struct {
	Tally[T]
	study  *Study
	task   stages.Task
	priors map[Group]any
	out    *Findings
	total  *T
	groups int
}

func (m *merger[T]) Push(_ context.Context, batch stages.Batch) error {
	for row := range int(batch.NumRows()) {
		group, state := stateAt(batch.Record, row)
		partial, err := decode[T](state)
		if err != nil {
			return err
		}
		if m.total != nil && group == m.out.Group {
			m.Merge(m.total, partial)
			continue
		}
		if err := m.finish(); err != nil {
			return err
		}
		if m.groups++; m.groups > (maxSlices+1)*len(m.study.Runs) {
			return errSlices
		}
		m.total, m.out.Group = partial, group
	}
	return nil
}

func (m *merger[T]) finish() error {
	if m.total == nil {
		return nil
	}
	if err := appendState(m.out.tables[len(m.out.tables)-1], m.out.Group, m.total); err != nil {
		return err
	}
	if m.Finish != nil {
		if err := m.Finish(m.total, m.priors[m.out.Group], m.out); err != nil {
			return m.study.In(m.out.Group, err)
		}
	}
	return m.out.emitIfFull(m.task)
}

// ErrNoRows says that there is nothing to score.
var ErrNoRows = errors.New("there are no rows to evaluate")

func (m *merger[T]) Flush(context.Context) error {
	if m.total == nil {
		return ErrNoRows
	}
	if err := m.finish(); err != nil {
		return err
	}
	return m.out.Emit(m.task)
}

func (*merger[T]) Close() {}

// In says which group an error is about.
func (s *Study) In(group Group, err error) error {
	if group.Slice != Whole {
		err = fmt.Errorf("slice %s: %w", group.Slice, err)
	}
	if name := s.Runs[group.Run].Name; name != "" {
		err = fmt.Errorf("run %s: %w", name, err)
	}
	return err
}
