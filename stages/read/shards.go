package read

import (
	"fmt"
	"strings"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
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
func shards(s scanner, inputs []*input, target int64) []stages.Shard {
	// fileCost stands for the work of opening a file, so that a shard of tiny files stays short.
	const fileCost = 16 << 10
	var shards []stages.Shard
	var id strings.Builder
	var size int64
	finish := func() {
		shards = append(shards, stages.Shard{ID: id.String(), Bytes: size, Scan: s.scan})
		s.portions, size = nil, 0
		id.Reset()
	}
	for _, in := range inputs {
		for _, split := range in.Splits {
			if size > 0 && size+split.Bytes/2 > target {
				finish()
			}
			s.portions, size = append(s.portions, portion{in, split}), size+max(split.Bytes, fileCost)
			fmt.Fprintln(&id, in.Path, in.Size, in.Modified.UnixNano(), split.Start, split.End)
		}
	}
	finish()
	return shards
}
