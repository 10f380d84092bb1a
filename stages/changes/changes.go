// Package changes plans `write`'s check of a key, and its rows added, changed and deleted.
//
// The previous output is never read back, since text formats do not return what was written. A ledger beside
// it holds each row's key and a 128-bit hash of its values. The ledger also notes what its run said of each key:
// if that run did not finish, the next one says it again, so no crash loses a change.
package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/columnar/hive"
	"lodepipe/columnar/ipc"
	"lodepipe/columnar/published"
	"lodepipe/columnar/storage"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// Column says what became of a row.
const Column = "change"

// diff compares the rows of one output with its ledger.
type diff struct {
	ledger
	sink *stages.Sink
	// key is the key's columns, in types that also hold the ledger's keys. stored is the same under the ledger's names.
	key, stored *arrow.Schema
	// values are the columns that are hashed, and entries those of the ledger.
	values, entries *arrow.Schema
	// prints has each row's key, hashes and position.
	prints *stages.Table
}

// CheckKey plans only the check that the key is unique and never null.
func CheckKey(p *stages.Planner, sink *stages.Sink, key []string) {
	d := &diff{sink: sink, key: columnar.SelectFields(p.Input.Schema, key), values: arrow.NewSchema(nil, nil)}
	d.compare(p, nil)
}

// Plan returns the changes to sink's output, which are bound for target, and adds the sink of its ledger. It is nil after a problem.
func Plan(ctx context.Context, p *stages.Planner, sink, target *stages.Sink, key []string) *stages.Table {
	p.Counts = append(p.Counts, stateNames[added:]...)
	written := columnar.SelectFields(p.Input.Schema, slices.Concat(sink.Columns, sink.PartitionBy))
	if clash, found := columnar.FindField(written, Column); found {
		p.Problemf("changes", "the output already has a column %q, which the changes need for themselves; rename it", clash.Name)
		return nil
	}
	values := slices.DeleteFunc(written.Fields(), func(f arrow.Field) bool { return slices.Contains(key, f.Name) })
	d := &diff{sink: sink, key: columnar.SelectFields(written, key), values: arrow.NewSchema(values, nil)}
	var layouts []*columnar.Layout
	if d.ledger, p.Failure = findLedger(ctx, p.Store, sink.Path); p.Failure == nil {
		layouts, p.Failure = d.inspect(ctx, p.Env)
	}
	if p.Failure != nil || len(layouts) > 0 && !d.widenKey(p, layouts[0].Schema) {
		return nil
	}
	if len(layouts) == 0 {
		p.Notef("no earlier run has kept the keys of %s, so every row is added", sink.Path)
	} else if d.unfinished {
		p.Notef("the last run did not finish, so its changes are given again")
	} else if rows := rowsHeld(ctx, p.Store, target); rows > 0 {
		p.Notef("this run's changes replace the %d in %s; if those were never applied, reload from %s", rows, target.Path, sink.Path)
	}
	store := p.Store
	p.Prepare = func(ctx context.Context) (string, error) { return "", d.confirm(ctx, store) }
	found := d.compare(p, layouts)
	encoder, err := ipc.NewEncoder(d.entries, "none")
	if err != nil {
		p.Problemf("key", "%v", err)
	}
	p.Sinks = append(p.Sinks, &stages.Sink{
		Table: found[entriesPort], Columns: columnar.Names(d.entries), Path: d.path, Extension: partExtension,
		PartBytes: partBytes, Encoder: encoder, AllowEmpty: true, Ledger: true,
	})
	return d.pick(p, written, found[verdictsPort], found[gonePort])
}

// rowsHeld counts the rows that a sink would replace. A failure gives 0: the runner reads the same record, and reports it.
func rowsHeld(ctx context.Context, store storage.Store, sink *stages.Sink) (rows int64) {
	path, err := storage.RealPath(sink.Path)
	if err == nil {
		// A consumer may have taken the file and left its record.
		_, err = store.Children(ctx, path)
	}
	var record published.Record
	if err != nil || published.Load(ctx, store, published.RecordPath(path, sink.Single), &record) != nil {
		return 0
	}
	for _, file := range record.Files {
		rows += file.Rows
	}
	return rows
}

// widenKey makes the key's types hold the ledger's keys too.
func (d *diff) widenKey(p *stages.Planner, before *arrow.Schema) bool {
	var described []string
	var fields []arrow.Field
	for _, old := range before.Fields() {
		name, isKey := strings.CutPrefix(old.Name, keyPrefix)
		if !isKey {
			continue
		}
		described = append(described, fmt.Sprintf("%q (%s)", name, columnar.TypeName(old.Type)))
		if now, found := d.key.FieldsByName(name); found {
			if field, ok := columnar.Unify(now[0], old); ok {
				fields = append(fields, field)
			}
		}
	}
	if len(fields) != len(described) || len(fields) != d.key.NumFields() {
		p.Problemf("key", "the previous output's key is %s, which this one cannot be compared with; restore it, or delete %s so that every row is added",
			strings.Join(described, ", "), d.path)
		return false
	}
	d.key = columnar.WithFields(d.key, fields...)
	return true
}

// compare plans the steps that meet each row with the ledger's entry for its key.
func (d *diff) compare(p *stages.Planner, layouts []*columnar.Layout) []*stages.Table {
	stored := d.key.Fields()
	for i, field := range stored {
		stored[i] = arrow.Field{Name: keyPrefix + field.Name, Type: field.Type, Nullable: true}
	}
	d.stored = arrow.NewSchema(stored, nil)
	printed := slices.Concat(keyed.Words(rowHigh, rowLow), []arrow.Field{folderField}, stored)
	d.entries = arrow.NewSchema(append([]arrow.Field{stateField}, printed...), nil)
	printed = slices.Concat(keyed.Words(keyed.High, keyed.Low, keyed.At), printed)
	first := p.Add(stages.Step{
		Name:   "hash",
		Inputs: []stages.Input{{Table: p.Input, Reads: slices.Concat(columnar.Names(d.key), columnar.Names(d.values), d.sink.PartitionBy)}},
		Outputs: []stages.Output{
			{Schema: arrow.NewSchema(printed, nil), RowForRow: true},
			{Schema: arrow.NewSchema([]arrow.Field{folderField}, nil)},
		},
		Open: func(task stages.Task) (stages.Operator, error) { return stages.MapOutputs(task, d.print), nil },
	})
	d.prints = first[0]
	return p.Add(stages.Step{
		Name: "compare",
		Inputs: []stages.Input{
			keyed.Sorted(d.prints), keyed.Sorted(d.table(p.Store, layouts)),
			{Table: first[1], Reads: []string{folderColumn}, Route: stages.Whole{}},
		},
		Outputs: []stages.Output{entriesPort: {Schema: d.entries}, verdictsPort: {Schema: verdictSchema}, gonePort: {Schema: d.goneSchema()}},
		Open:    d.openMerge,
	})
}

// print gives a batch's rows of prints, and the partitions that they fall in.
func (d *diff) print(_ int, batch stages.Batch) ([]arrow.Record, error) {
	key, err := columnar.Conform(batch.Record, d.key)
	if err != nil {
		return nil, err
	}
	if err := refuseNulls(key, batch.Start); err != nil {
		return nil, err
	}
	partitions := []hive.Partition{{}}
	if len(d.sink.PartitionBy) > 0 {
		if partitions, err = hive.Deal(batch.Record, d.sink.PartitionBy); err != nil {
			return nil, err
		}
	}
	names, places := make([]string, len(partitions)), make([]int32, batch.NumRows())
	for i, partition := range partitions {
		names[i] = partition.Folder
		for _, row := range partition.Rows {
			places[row] = int32(i)
		}
	}
	folders := texts(names)
	return []arrow.Record{
		keyed.Record(d.prints.Schema, keyed.Hash(key, columnar.Names(d.key)), []arrow.Array{keyed.Positions(batch)},
			hashRows(batch.Record, d.values), []arrow.Array{columnar.TakeColumn(folders, places)}, key.Columns()),
		keyed.Record(d.prints.Step.Outputs[1].Schema, []arrow.Array{folders}),
	}, nil
}

func refuseNulls(key arrow.Record, start stages.Position) error {
	if !slices.ContainsFunc(key.Columns(), func(column arrow.Array) bool { return column.NullN() > 0 }) {
		return nil
	}
	for row := range int(key.NumRows()) {
		for i, column := range key.Columns() {
			if column.IsNull(row) || column.DataType().ID() == arrow.NULL {
				return &stages.RowError{At: start + stages.Position(row), Err: fmt.Errorf("the key column %q is null; fill it in, or filter such rows out", key.ColumnName(i))}
			}
		}
	}
	return nil
}

func texts(values []string) arrow.Array {
	offsets := make([]int32, len(values)+1)
	for i, value := range values {
		offsets[i+1] = offsets[i] + int32(len(value))
	}
	return columnar.NewStrings(offsets, []byte(strings.Join(values, "")), columnar.Validity{})
}
