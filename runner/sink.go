package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
)

// pieceBytes of rows are encoded at once. In Parquet that is a row group.
const pieceBytes = 32 << 20

// sinkWriter encodes a task's shard of an output.
type sinkWriter struct {
	fileOperator
	sink   *sink
	worker *worker
}

func (w *sinkWriter) Push(ctx context.Context, batch stages.Batch) error {
	schema := columnar.SelectFields(w.sink.Table.Schema, slices.Concat(w.sink.Columns, w.sink.PartitionBy))
	if w.pending.add(columnar.Project(batch.Record, schema), min(pieceBytes, w.sink.PartBytes)) {
		return w.write(ctx)
	}
	return nil
}

func (w *sinkWriter) Flush(ctx context.Context) error {
	if err := w.write(ctx); err != nil {
		return err
	}
	return w.commit()
}

func (w *sinkWriter) write(ctx context.Context) error {
	batches := w.pending.drain()
	if len(batches) == 0 {
		return nil
	}
	if len(w.sink.PartitionBy) == 0 {
		return w.encode(ctx, "", batches)
	}
	partitions, err := partition(w.sink.Sink, batches)
	for _, folder := range slices.Sorted(maps.Keys(partitions)) {
		if err == nil {
			err = w.encode(ctx, folder, partitions[folder])
		}
	}
	return err
}

func (w *sinkWriter) encode(ctx context.Context, folder string, batches []arrow.Record) error {
	if err := w.open(ctx); err != nil {
		return err
	}
	p := piece{Offset: w.writer.Size, Folder: folder}
	for _, batch := range batches {
		p.Rows += batch.NumRows()
	}
	var err error
	p.Encoded, err = w.sink.Encoder.Encode(ctx, w.task.pool, batches, w.writer)
	p.Bytes = w.writer.Size - p.Offset
	w.writer.Pieces = append(w.writer.Pieces, p)
	for name, n := range p.Counts {
		w.worker.Count(name, n)
	}
	return err
}
