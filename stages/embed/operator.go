package embed

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/internal/model"
	"lodepipe/stages"
)

// tokenizeRows is how many rows a worker tokenizes at a time.
const tokenizeRows = 64

// operator gathers a window of rows, so that batches can be cut from texts whose lengths fit together.
type operator struct {
	task     stages.Task
	embedder *model.Embedder
	column   string
	field    arrow.Field
	limit    stages.Cost
	encoders []*model.Encoder // by seat

	window []stages.Batch
	bytes  int64
	// sequences has each row in the window. A null has no ids.
	sequences []model.Sequence
}

func newOperator(task stages.Task, embedder *model.Embedder, column string, field arrow.Field, limit stages.Cost) *operator {
	return &operator{task: task, embedder: embedder, column: column, field: field, limit: limit, encoders: make([]*model.Encoder, task.Pool().Size())}
}

func (o *operator) Push(ctx context.Context, batch stages.Batch) error {
	for start := int64(0); start < batch.NumRows(); {
		end := min(batch.NumRows(), start+o.limit.Rows-int64(len(o.sequences)))
		part := stages.Batch{Record: batch.NewSlice(start, end), Start: batch.Start + stages.Position(start)}
		if err := o.add(ctx, part); err != nil {
			return err
		}
		if int64(len(o.sequences)) == o.limit.Rows || o.bytes >= o.limit.Bytes {
			if err := o.Flush(ctx); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}

// add tokenizes a batch into the window.
func (o *operator) add(ctx context.Context, batch stages.Batch) error {
	column := columnar.Column(batch, o.column)
	sequences := make([]model.Sequence, column.Len())
	err := o.task.Pool().Each(ctx, (len(sequences)+tokenizeRows-1)/tokenizeRows, func(seat, part int) error {
		var tokens, cut, nulls int64
		for row := part * tokenizeRows; row < min(len(sequences), (part+1)*tokenizeRows); row++ {
			if column.DataType().ID() == arrow.NULL || column.IsNull(row) {
				nulls++
				continue
			}
			ids, truncated, err := o.ids(seat, column, row)
			if err != nil {
				return &stages.RowError{At: batch.Start + stages.Position(row), Err: fmt.Errorf("column %q: %w", o.column, err)}
			}
			if sequences[row].IDs, tokens = ids, tokens+int64(len(ids)); truncated {
				cut++
			}
		}
		o.task.Count("tokens", tokens)
		o.task.Count("truncated", cut)
		o.task.Progress(nulls)
		return nil
	})
	o.window, o.sequences = append(o.window, batch), append(o.sequences, sequences...)
	o.bytes += columnar.Size(batch)
	return err
}

func (o *operator) ids(seat int, column arrow.Array, row int) (ids []int32, truncated bool, err error) {
	if texts, isText := column.(*array.String); isText {
		if o.encoders[seat] == nil {
			o.encoders[seat] = o.embedder.NewEncoder()
		}
		return o.encoders[seat].Encode(texts.Value(row))
	}
	lists := column.(*array.List)
	start, end := lists.ValueOffsets(row)
	items := array.NewSlice(lists.ListValues(), start, end)
	if items.NullN() > 0 {
		return nil, false, errors.New("a token id is null")
	}
	if narrow, isNarrow := items.(*array.Int32); isNarrow {
		return model.Fit(o.embedder.Text, narrow.Int32Values())
	}
	return model.Fit(o.embedder.Text, items.(*array.Int64).Int64Values())
}

// Flush embeds the window, and emits it in the order in which it came.
func (o *operator) Flush(ctx context.Context) error {
	offsets := make([]int32, len(o.sequences)+1)
	for row, sequence := range o.sequences {
		if offsets[row+1] = offsets[row]; sequence.IDs != nil {
			offsets[row+1] += int32(o.embedder.Dimension)
		}
	}
	values := make([]float32, offsets[len(o.sequences)])
	err := o.embedder.Embed(ctx, o.task.Pool(), o.sequences, func(rows []int, vector []float32) {
		for _, row := range rows {
			copy(values[offsets[row]:], vector)
		}
		o.task.Progress(int64(len(rows)))
	})
	if blame, ok := errors.AsType[*model.SequenceError](err); ok {
		return &stages.RowError{At: o.window[0].Start + stages.Position(blame.Index), Err: err}
	}
	if err != nil {
		return err
	}
	for _, batch := range o.window {
		own := make([]int32, batch.NumRows()+1)
		for i := range own {
			own[i] = offsets[i] - offsets[0]
		}
		items := columnar.NewFixed(arrow.PrimitiveTypes.Float32, values[offsets[0]:offsets[batch.NumRows()]], columnar.Validity{})
		vectors := columnar.NewList(own, items, columnar.ValidityOf(columnar.Column(batch, o.column)))
		if err := o.task.Emit(0, columnar.With(batch, o.field, vectors)); err != nil {
			return err
		}
		offsets = offsets[batch.NumRows():]
	}
	o.window, o.sequences, o.bytes = nil, nil, 0
	return nil
}

func (*operator) Close() {}
