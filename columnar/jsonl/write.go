package jsonl

import (
	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/columnar/celltext"
	"lodepipe/columnar/textfile"
)

// NewEncoder returns the writer of one object to a line, with every column in every object.
// The compression is none, gzip or zstd.
func NewEncoder(schema *arrow.Schema, compression string) (columnar.Encoder, error) {
	if err := celltext.Check(schema); err != nil {
		return nil, err
	}
	fields := schema.Fields()
	return textfile.NewEncoder(nil, compression, func(dst []byte, batch arrow.Record, _ map[string]int64) []byte {
		object := celltext.Object(fields, batch.Columns())
		for row := range int(batch.NumRows()) {
			dst = append(object(dst, row), '\n')
		}
		return dst
	})
}
