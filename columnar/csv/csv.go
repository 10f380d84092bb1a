package csv

import (
	"context"
	"errors"

	"lodepipe/columnar"
	"lodepipe/columnar/textfile"
)

// Decoder reads delimited text.
type Decoder struct {
	Text      textfile.Options
	Delimiter string
	// Usual is the delimiter that the file's name suggests: "\t" for .tsv. The default is a comma.
	Usual      string
	Header     *bool
	Names      []string
	Trim       bool
	NullValues []string
	SkipRows   *int
}

// Inspect implements columnar.Decoder.
func (d Decoder) Inspect(context.Context, columnar.File, columnar.Inspection) (*columnar.Layout, error) {
	return nil, errors.ErrUnsupported
}
