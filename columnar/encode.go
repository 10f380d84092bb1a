package columnar

import (
	"context"
	"io"
	"sync"

	"lodepipe/internal/workers"
)

var encodeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// WriteEach encodes n runs of bytes on the pool, a few at a time, and writes them in order.
// encode appends run i to dst.
func WriteEach(ctx context.Context, pool *workers.Pool, n int, w io.Writer, encode func(dst []byte, i int) ([]byte, error)) error {
	buffers := make([]*[]byte, min(n, 2*pool.Size()))
	for i := range buffers {
		buffers[i] = encodeBuffers.Get().(*[]byte)
		defer encodeBuffers.Put(buffers[i])
	}
	for first := 0; first < n; first += len(buffers) {
		round := buffers[:min(len(buffers), n-first)]
		err := pool.Each(ctx, len(round), func(_, i int) (err error) {
			*round[i], err = encode((*round[i])[:0], first+i)
			return err
		})
		if err != nil {
			return err
		}
		for _, buffer := range round {
			if _, err := w.Write(*buffer); err != nil {
				return err
			}
		}
	}
	return nil
}
