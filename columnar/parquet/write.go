package parquet

import (
	"errors"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
)

// NewEncoder returns the writer for a schema of plain types.
func NewEncoder(schema *arrow.Schema, compression string) (columnar.Encoder, error) {
	return nil, errors.ErrUnsupported
}
