package plaintext

import (
	"bytes"
	"context"
	"errors"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/columnar/textfile"
)

// Document gives the whole file as one row, in the column "text". As in
// Python's text mode, CRLF and CR become LF.
type Document struct{ Text textfile.Options }

// Inspect implements columnar.Decoder. It reads nothing, so that a file that is not text can be rejected as a row.
func (d Document) Inspect(_ context.Context, file columnar.File, _ columnar.Inspection) (*columnar.Layout, error) {
	scan := func(ctx context.Context, file columnar.File, scan columnar.Scan) error {
		text, err := textfile.Open(file, d.Text)
		if err != nil && scan.Reject != nil && errors.Is(err, textfile.ErrBinary) {
			return scan.Reject(columnar.BadRow{Line: 1, Reason: err.Error()})
		} else if err != nil {
			return err
		}
		// Never cutting makes the file one block.
		records := &textfile.Records{Text: text, Cut: func([]byte, bool) int { return 0 }, MaxBlock: file.Size() + 1}
		scan.Split = records.Whole(file)
		return layout(records, nil, textSchema, parseDocument).Scan(ctx, file, scan)
	}
	return &columnar.Layout{Schema: textSchema, Splits: []columnar.Split{{Bytes: file.Size()}}, Scan: scan}, nil
}

func parseDocument(block *textfile.Block) ([]arrow.Array, []textfile.Fault) {
	var document texts
	data := block.Data
	if !block.Valid {
		for next := 0; ; {
			start := next
			if next = textfile.NextLine(data, start); !utf8.Valid(data[start:next]) {
				return []arrow.Array{document.finish()}, []textfile.Fault{{Start: start, End: next, Reason: textfile.Undecodable}}
			}
		}
	}
	block.MarkRow(0, len(data))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	document.add(data)
	return []arrow.Array{document.finish()}, nil
}
