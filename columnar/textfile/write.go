package textfile

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"lodepipe/columnar"
	"lodepipe/internal/workers"
)

// AppendRows appends a batch as text, and adds to counts what the summary should say of it.
type AppendRows func(dst []byte, batch arrow.Record, counts map[string]int64) []byte

type encoder struct {
	head        []byte
	compression string
	rows        AppendRows
}

// NewEncoder returns the writer of a text format. The compression is none, gzip or zstd. Each batch
// is a gzip member or zstd frame of its own, which both formats allow to be joined.
func NewEncoder(head []byte, compression string, rows AppendRows) (columnar.Encoder, error) {
	if compression != "none" && compression != "gzip" && compression != "zstd" {
		return nil, fmt.Errorf("compression %q is not for text files: use gzip, zstd or none", compression)
	}
	return &encoder{head, compression, rows}, nil
}

func (e *encoder) Header() ([]byte, error) {
	if len(e.head) == 0 {
		return nil, nil
	}
	return e.compress(nil, e.head)
}

var textBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (e *encoder) Encode(ctx context.Context, pool *workers.Pool, batches []arrow.Record, w io.Writer) (columnar.Encoded, error) {
	counts := make([]map[string]int64, len(batches))
	err := columnar.WriteEach(ctx, pool, len(batches), w, func(dst []byte, i int) ([]byte, error) {
		counts[i] = map[string]int64{}
		// Growing a buffer by appending would allocate several times its final size.
		room := int(columnar.Size(batches[i])) * 3 / 2
		if e.compression == "none" || batches[i].NumRows() == 0 {
			return e.rows(slices.Grow(dst, room), batches[i], counts[i]), nil
		}
		text := textBuffers.Get().(*[]byte)
		defer textBuffers.Put(text)
		*text = e.rows(slices.Grow((*text)[:0], room), batches[i], counts[i])
		return e.compress(dst, *text)
	})
	total := map[string]int64{}
	for _, batch := range counts {
		for name, n := range batch {
			total[name] += n
		}
	}
	return columnar.Encoded{Counts: total}, err
}

// Footer is empty, except that a compressed file needs at least one member.
func (e *encoder) Footer(pieces []columnar.Piece) ([]byte, error) {
	if len(pieces) > 0 || len(e.head) > 0 {
		return nil, nil
	}
	return e.compress(nil, nil)
}

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (e *encoder) compress(dst, text []byte) ([]byte, error) {
	switch e.compression {
	case "zstd":
		return AppendZstd(dst, text), nil
	case "gzip":
		out := bytes.NewBuffer(dst)
		err := Compress(&gzipWriters, out, text)
		return out.Bytes(), err
	}
	return append(dst, text...), nil
}

// Compress writes data as one whole stream, with one of a pool's resettable writers.
func Compress(writers *sync.Pool, out io.Writer, data []byte) error {
	w := writers.Get().(interface {
		io.WriteCloser
		Reset(io.Writer)
	})
	defer writers.Put(w)
	w.Reset(out)
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Close()
}

var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true)) // The options are valid.
	return encoder
})

// AppendZstd appends data as one zstd frame.
func AppendZstd(dst, data []byte) []byte { return zstdEncoder().EncodeAll(data, dst) }
