// Package repeats plans the search for rows whose key an earlier row has: the
// core of exact deduplication, and of checking that ids are unique.
// Keys are compared by their hash, as in package keyed.
package repeats

import (
	"context"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/internal/unitext"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// The columns of the table that Find returns.
const (
	At      = keyed.At   // the position of the row that repeats
	First   = "first"    // the position of the first row with that key
	FirstID = "first_id" // that row's id, if the search has one
)

const high, low, id = keyed.High, keyed.Low, "id"

// Search describes what counts as a repeat.
type Search struct {
	Name   string
	Table  *stages.Table
	Column string
	// ID optionally names a column to report for the first row.
	ID string
	// Null, if set, is the error for a null key. Otherwise null and blank keys never repeat.
	Null error
}

// Find plans the search.
func Find(p *stages.Planner, s Search) *stages.Table {
	keyFields, foundFields := keyed.Words(high, At), keyed.Words(At, First)
	order, reads, idColumn := []string{high}, []string{s.Column}, id
	// An int64 is its own key, and then need not travel again as the id.
	if key, _ := columnar.FindField(s.Table.Schema, s.Column); key.Type == nil || key.Type.ID() != arrow.INT64 {
		keyFields, order = append(keyFields, keyed.Words(low)...), append(order, low)
	} else if s.ID == s.Column {
		idColumn = high
	}
	if field, _ := columnar.FindField(s.Table.Schema, s.ID); s.ID != "" {
		foundFields, reads = append(foundFields, arrow.Field{Name: FirstID, Type: field.Type, Nullable: true}), append(reads, s.ID)
		if idColumn == id {
			keyFields = append(keyFields, arrow.Field{Name: id, Type: field.Type, Nullable: true})
		}
	}
	keySchema, foundSchema := arrow.NewSchema(keyFields, nil), arrow.NewSchema(foundFields, nil)
	keys := p.Add(stages.Step{
		Name:    s.Name + " keys",
		Inputs:  []stages.Input{{Table: s.Table, Reads: reads}},
		Outputs: []stages.Output{{Schema: keySchema}},
		Open: stages.Map(func(_ stages.Task, _ int, batch stages.Batch) (arrow.Record, error) {
			return s.keys(batch, keySchema)
		}),
	})[0]
	return p.Add(stages.Step{
		Name: s.Name + " repeats",
		Inputs: []stages.Input{{
			Table: keys, Reads: columnar.Names(keySchema),
			Route: stages.ByKey{Columns: []string{high}}, Order: columnar.Ascending(order...),
		}},
		Outputs: []stages.Output{{Schema: foundSchema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			scan := &scanner{task: task, schema: foundSchema, lastKey: order[len(order)-1], id: idColumn}
			return stages.PushFunc(scan.push), nil
		},
	})[0]
}

func (s Search) keys(batch stages.Batch, schema *arrow.Schema) (arrow.Record, error) {
	column := columnar.Column(batch, s.Column)
	n, nulls := column.Len(), column.NullN()
	highs, lows, positions, rows := make([]int64, 0, n), make([]int64, 0, n), make([]int64, 0, n), make([]int32, 0, n)
	hash := keyed.Hasher(batch, []string{s.Column})
	if numbers, ok := column.(*array.Int64); ok {
		hash = func(row int) keyed.Key { return keyed.Key{High: numbers.Value(row)} }
	}
	texts, _ := column.(*array.String)
	for row := range n {
		if nulls == n || nulls > 0 && column.IsNull(row) {
			if s.Null != nil {
				return nil, &stages.RowError{At: batch.Start + stages.Position(row), Err: s.Null}
			}
		} else if texts == nil || s.Null != nil || !unitext.IsBlank(texts.Value(row)) {
			key := hash(row)
			highs, lows = append(highs, key.High), append(lows, key.Low)
			positions, rows = append(positions, int64(batch.Start)+int64(row)), append(rows, int32(row))
		}
	}
	columns := []arrow.Array{columnar.Numbers(highs), columnar.Numbers(positions)}
	if schema.HasField(low) {
		columns = append(columns, columnar.Numbers(lows))
	}
	if schema.HasField(id) {
		columns = append(columns, columnar.TakeColumn(columnar.Column(batch, s.ID), rows))
	}
	return array.NewRecord(schema, columns, int64(len(rows))), nil
}

// scanner walks keys in order. Equal keys arrive in row order.
type scanner struct {
	task   stages.Task
	schema *arrow.Schema
	// lastKey and id name columns of the keys.
	lastKey, id string
	// carry is the first row of the run that the last batch ended in.
	carry []arrow.Record
}

func (s *scanner) push(_ context.Context, next stages.Batch) error {
	if s.carry != nil && columnar.Values[int64](s.carry[0], high)[0] != columnar.Values[int64](next, high)[0] {
		s.carry = nil
	}
	batch, err := columnar.Concat(append(s.carry, next.Record))
	if err != nil {
		return err
	}
	highs, lows := columnar.Values[int64](batch, high), columnar.Values[int64](batch, s.lastKey)
	var repeats, firsts []int32
	first := 0
	for row := 1; row < len(highs); row++ {
		if highs[row] == highs[first] && lows[row] == lows[first] {
			repeats, firsts = append(repeats, int32(row)), append(firsts, int32(first))
		} else {
			first = row
		}
	}
	s.carry = []arrow.Record{batch.NewSlice(int64(first), int64(first+1))}
	positions := columnar.Column(batch, At)
	columns := []arrow.Array{columnar.TakeColumn(positions, repeats), columnar.TakeColumn(positions, firsts)}
	if s.schema.HasField(FirstID) {
		columns = append(columns, columnar.TakeColumn(columnar.Column(batch, s.id), firsts))
	}
	return s.task.Emit(0, array.NewRecord(s.schema, columns, int64(len(repeats))))
}

// Refuse plans a check that fails the run if an id column has a null or a value twice.
func Refuse(p *stages.Planner, table *stages.Table, option, column string) {
	found := Find(p, Search{
		Name: option, Table: table, Column: column, ID: column,
		Null: fmt.Errorf("column %q is null, but `%s` needs a value in every row", column, option),
	})
	p.Add(stages.Step{
		Name:   option + " check",
		Inputs: []stages.Input{{Table: found, Reads: columnar.Names(found.Schema), Route: stages.Whole{}, Order: columnar.Ascending(At)}},
		Open: func(task stages.Task) (stages.Operator, error) {
			return stages.PushFunc(func(_ context.Context, batch stages.Batch) error {
				first := task.Ordinals(table).Of(columnar.Values[stages.Position](batch, First)[0])
				return &stages.RowError{
					Table: table, At: columnar.Values[stages.Position](batch, At)[0],
					Err: fmt.Errorf("column %q holds %.100q, as row %d does, but `%s` needs unique values",
						column, columnar.Column(batch, FirstID).ValueStr(0), first+1, option),
				}
			}), nil
		},
	})
}
