package read

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
	"lodepipe/internal/workers"
	"lodepipe/stages"
)

// shardBytes is the decoded size to aim for: enough shards to share out, and none that is tiny or long.
func shardBytes(files []storage.Entry) int64 {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	return min(max(total/16, 8<<20), 64<<20)
}

// portion is one split of one file.
type portion struct {
	*input
	split columnar.Split
}

// shards gathers neighbouring splits up to the target size. There is always at least one.
func shards(store storage.Store, inputs []*input, schema *arrow.Schema, target int64) []stages.Shard {
	// fileCost stands for the work of opening a file, so that a shard of tiny files stays short.
	const fileCost = 16 << 10
	var shards []stages.Shard
	var portions []portion
	var id strings.Builder
	var size int64
	finish := func() {
		shards = append(shards, stages.Shard{ID: id.String(), Bytes: size, Scan: scanner{store, portions, schema}.scan})
		portions, size = nil, 0
		id.Reset()
	}
	for _, in := range inputs {
		for _, split := range in.Splits {
			if size > 0 && size+split.Bytes/2 > target {
				finish()
			}
			portions, size = append(portions, portion{in, split}), size+max(split.Bytes, fileCost)
			fmt.Fprintln(&id, in.Path, in.Size, in.Modified.UnixNano(), split.Start, split.End)
		}
	}
	finish()
	return shards
}

type scanner struct {
	store    storage.Store
	portions []portion
	schema   *arrow.Schema
}

func (s scanner) scan(ctx context.Context, pool *workers.Pool, columns []string, emit func(int, arrow.Record) error) error {
	wanted := columnar.SelectFields(s.schema, columns)
	for _, p := range s.portions {
		scan := columnar.Scan{
			Split: p.split, Pool: pool,
			Columns: slices.DeleteFunc(columnar.Names(p.Schema), func(name string) bool { return !wanted.HasField(name) }),
			Yield: func(batch arrow.Record) error {
				batch, err := columnar.Conform(batch, wanted)
				if err != nil {
					return err
				}
				return emit(0, batch)
			},
		}
		if err := p.use(ctx, s.store, func(file storage.File) error { return p.Scan(ctx, file, scan) }); err != nil {
			return err
		}
	}
	return nil
}
