package changes

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// pick plans the table of changes: the deleted keys in their order, and then the other rows in the output's.
func (d *diff) pick(p *stages.Planner, written *arrow.Schema, verdicts, gone *stages.Table) *stages.Table {
	fields := columnar.WithFields(written, d.key.Fields()...).Fields()
	for i := range fields {
		fields[i].Nullable = true
		// Most releases of pyarrow cannot read a null list of fixed size from Parquet.
		if list, fixed := fields[i].Type.(*arrow.FixedSizeListType); fixed {
			fields[i].Type = arrow.ListOf(list.Elem())
		}
	}
	schema := arrow.NewSchema(append(fields, arrow.Field{Name: Column, Type: arrow.BinaryTypes.String}), nil)
	step := stages.Step{Name: "pick", Inputs: []stages.Input{{Table: p.Input, Reads: columnar.Names(written)}}, Outputs: []stages.Output{{Schema: schema}}}
	if len(d.parts) == 0 {
		// With no ledger every row is added. The rows then wait for no verdict, which spares a copy of them on disk.
		step.Name = "add all"
		step.Open = func(task stages.Task) (stages.Operator, error) {
			return stages.PushFunc(func(_ context.Context, batch stages.Batch) error {
				return teller(task, schema)(batch.Record, slices.Repeat([]state{added}, int(batch.NumRows())))
			}), nil
		}
		return p.Add(step)[0]
	}
	byKey := keyed.Returned(gone, p.Input)
	byKey.Order = columnar.Ascending(columnar.Names(d.stored)...)
	step.Inputs = append(step.Inputs, keyed.Returned(verdicts, p.Input), byKey)
	step.Open = func(task stages.Task) (stages.Operator, error) { return d.openPick(task, schema), nil }
	return p.Add(step)[0]
}

// teller returns the function that counts rows by their states, and emits them as changes.
func teller(task stages.Task, schema *arrow.Schema) func(rows arrow.Record, states []state) error {
	names := texts(stateNames)
	return func(rows arrow.Record, states []state) error {
		places := make([]int32, len(states))
		var counts [deleted + 1]int64
		for i, s := range states {
			places[i] = int32(s)
			counts[s]++
		}
		for s := added; s <= deleted; s++ {
			task.Count(stateNames[s], counts[s])
		}
		rows, err := columnar.Conform(columnar.With(rows, schema.Field(schema.NumFields()-1), columnar.TakeColumn(names, places)), schema)
		if err != nil {
			return err
		}
		return task.Emit(0, rows)
	}
}

func (d *diff) openPick(task stages.Task, schema *arrow.Schema) stages.Operator {
	emit := teller(task, schema)
	// A deleted row's nulls can take as much room as values, so few rows are made at once.
	const deletedRows = 1024
	emitDeleted := sync.OnceValue(func() error {
		for gone, err := range task.Side(2) {
			for start := int64(0); err == nil && start < gone.NumRows(); start += deletedRows {
				some := columnar.Project(gone.NewSlice(start, min(start+deletedRows, gone.NumRows())), d.stored)
				err = emit(keyed.Record(d.key, some.Columns()), slices.Repeat([]state{deleted}, int(some.NumRows())))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	verdicts := stages.NewAligned(task.Side(1), keyed.At)
	push := func(_ context.Context, batch stages.Batch) error {
		if err := emitDeleted(); err != nil {
			return err
		}
		marks := make([]bool, batch.NumRows())
		for found, err := range verdicts.For(batch) {
			if err == nil {
				err = emit(columnar.Take(batch.Record, keyed.Found(found, batch, marks)), columnar.Values[state](found, stateColumn))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return keyed.Operator{PushFunc: push, OnFlush: emitDeleted, OnClose: verdicts.Close}
}
