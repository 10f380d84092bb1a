// Package jsonl reads JSON objects: one to a line, or the elements of one array.
//
// Fields become columns in order of first appearance, of type string, bool,
// int64, float64, list, struct or null. Strings stay strings, whatever they
// look like. Integers stay exact: past int64 they make a column uint64 or
// decimal128(38, 0), and one that float64 would round may not share a field
// with fractions. As in Python, NaN and Infinity are numbers and the last of a
// repeated key wins. A field that is never more than {} is null, since Parquet
// has no struct without fields.
package jsonl

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/columnar/textfile"
)

// MaxDepth is how deeply values may nest. Fields at every depth count towards textfile.MaxColumns.
const MaxDepth = 64

// sampleBytes is how much of a file gives a sampled schema.
const sampleBytes = 4 << 20

// Decoder reads JSON objects, one to a line or in one array.
type Decoder struct {
	Text textfile.Options
	// SkipBadRows makes inspection pass over malformed rows. Set it when scans will have a Reject.
	SkipBadRows bool
	// AsText names top-level fields to read as strings: any other value gives its JSON text.
	AsText []string
}

// source is an inspected file.
type source struct {
	textfile.Records
	inArray bool
	root    *shape
}

// Inspect implements columnar.Decoder.
func (d Decoder) Inspect(ctx context.Context, file columnar.File, how columnar.Inspection) (*columnar.Layout, error) {
	text, err := textfile.Open(file, d.Text)
	if err != nil {
		return nil, err
	}
	head, _, err := text.Head(file, 4<<10)
	if err != nil {
		return nil, err
	}
	s := &source{Records: textfile.Records{Text: text, Cut: textfile.LastLine, MaxBlock: how.SplitBytes}, root: new(shape)}
	if rest := bytes.TrimLeft(head, whitespace); len(rest) > 0 && rest[0] == '[' {
		start := len(head) - len(rest) + 1
		s.inArray, s.Cut, s.Start, s.Lines = true, cutElements, int64(start), textfile.CountLines(head[:start])
		// Finding splits in an array would take a pass of its own.
		how.SplitBytes = 0
	}
	layout := new(columnar.Layout)
	if layout.Sampled, err = d.infer(ctx, s, file, how); err != nil {
		return nil, err
	}
	layout.Schema = arrow.NewSchema(s.root.arrowFields(), nil)
	// Every row takes room in every column, so rows that each have a few of many fields get small blocks.
	if room := int64(64 << 20 / (1 + s.root.size())); s.MaxBlock == 0 || room < s.MaxBlock {
		s.MaxBlock = room
	}
	if layout.Splits, err = s.Splits(ctx, file, how.SplitBytes); err != nil {
		return nil, err
	}
	layout.Scan = func(ctx context.Context, file columnar.File, scan columnar.Scan) error {
		schema := columnar.SelectFields(layout.Schema, scan.Columns)
		err := s.Scan(ctx, file, scan, func(block *textfile.Block) (textfile.Parsed, error) { return s.parse(block, schema) })
		if errors.Is(err, columnar.ErrDrift) && !layout.Sampled {
			return errors.New("the file changed while it was read: run the job again")
		}
		return err
	}
	return layout, nil
}

var errEnough = errors.New("the sample is complete")

// infer gathers the shape of the rows: all of them, or those of a sample.
func (d Decoder) infer(ctx context.Context, s *source, file columnar.File, how columnar.Inspection) (sampled bool, err error) {
	type finding struct {
		root   *shape
		faults []textfile.Fault
	}
	left := int64(sampleBytes)
	if s.MaxBlock > 0 {
		left = min(left, s.MaxBlock)
	}
	err = textfile.Each(ctx, &s.Records, file, s.Whole(file), how.Pool, func(block *textfile.Block) (finding, error) {
		o := observer{root: new(shape), asText: d.AsText}
		faults, err := eachRow(block, s.inArray, o.row)
		return finding{o.root, faults}, err
	}, func(block *textfile.Block, found finding) error {
		line := func(offset int) int64 { return s.Lines + block.Line(offset) }
		if len(found.faults) > 0 && !d.SkipBadRows {
			return found.faults[0].Stop(line(found.faults[0].Start))
		}
		if err := s.root.merge(found.root, "", line); err != nil {
			return err
		}
		if s.root.size() > textfile.MaxColumns {
			return fmt.Errorf("line %d and after: %w", line(0), errManyFields)
		}
		if left -= int64(len(block.Data)); left <= 0 && !how.Thorough && !block.Last && len(s.root.fields) > 0 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

func (s *source) parse(block *textfile.Block, schema *arrow.Schema) (textfile.Parsed, error) {
	root := &builder{shape: s.root, children: make([]*builder, len(s.root.fields)), slots: make([]int, len(s.root.fields))}
	for _, field := range schema.Fields() {
		at := s.root.index[field.Name]
		root.children[at] = newBuilder(s.root.fields[at], len(block.Data))
	}
	rows := int64(0)
	faults, err := eachRow(block, s.inArray, func(t *tape) error {
		if rows++; !root.addFields(t, 0) {
			return columnar.ErrDrift
		}
		return nil
	})
	if err != nil {
		return textfile.Parsed{}, err
	}
	columns := make([]arrow.Array, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = root.children[s.root.index[field.Name]].finish(field.Type, len(block.Data))
	}
	return textfile.Parsed{Batch: array.NewRecord(schema, columns, rows), Faults: faults}, nil
}
