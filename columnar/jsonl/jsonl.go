package jsonl

import (
	"context"
	"errors"

	"lodepipe/columnar"
	"lodepipe/columnar/textfile"
)

// Decoder reads JSON objects, one to a line or in one array.
type Decoder struct {
	Text textfile.Options
	// SkipBadRows makes inspection pass over malformed rows. Set it when scans will have a Reject.
	SkipBadRows bool
}

// Inspect implements columnar.Decoder.
func (d Decoder) Inspect(context.Context, columnar.File, columnar.Inspection) (*columnar.Layout, error) {
	return nil, errors.ErrUnsupported
}
