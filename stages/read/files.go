package read

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"lodepipe/columnar"
	"lodepipe/columnar/csv"
	"lodepipe/columnar/jsonl"
	"lodepipe/columnar/parquet"
	"lodepipe/columnar/storage"
	"lodepipe/columnar/textfile"
)

// match lists the files that a path stands for. A name that exists is never taken as a glob.
func (o *Options) match(ctx context.Context, store storage.Store, pattern string) ([]storage.Entry, error) {
	base, glob := pattern, "**"
	entries, err := store.List(ctx, pattern)
	if errors.Is(err, fs.ErrNotExist) {
		if !strings.ContainsAny(pattern, "*?[{") {
			return nil, fmt.Errorf("%s does not exist", pattern)
		}
		if base, glob = doublestar.SplitPattern(filepath.ToSlash(pattern)); !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("%s does not exist and is not a valid glob", pattern)
		}
		entries, err = store.List(ctx, base)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry storage.Entry) bool {
		below, _ := filepath.Rel(base, entry.Path)
		return entry.Path != pattern && !matches(glob, filepath.ToSlash(below))
	})
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s matches no file", pattern)
	}
	for _, entry := range entries {
		if o.formatOf(entry.Path) == "" {
			return nil, fmt.Errorf("the name %s does not say its format; set `format`, or use a glob that leaves the file out", entry.Path)
		}
	}
	return entries, nil
}

// matches reports whether a glob takes a file or one of its folders. Hidden
// names, and those that tools keep their own records in, must be spelled out.
func matches(glob, path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if mark := name[:1]; (mark == "." || mark == "_") && !strings.Contains("/"+glob, "/"+mark) {
			return false
		}
	}
	return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(strings.TrimSuffix(glob, "/")+"/**", path)
}

func (o *Options) formatOf(path string) string {
	if o.Format != "" {
		return o.Format
	}
	format, _ := columnar.FormatOf(path)
	return format
}

func (o *Options) decoder(path string) columnar.Decoder {
	_, compression := columnar.FormatOf(path)
	text := textfile.Options{Encoding: o.Encoding, Compression: compression}
	switch format := o.formatOf(path); format {
	case "parquet":
		return parquet.Decoder{}
	case "jsonl", "json":
		return &jsonl.Decoder{Text: text}
	default:
		decoder := &csv.Decoder{
			Text: text, Delimiter: o.Delimiter, Header: o.Header, Names: o.Names,
			SkipRows: o.SkipRows, Quoted: o.Quoted, Trim: o.Trim, NullValues: o.NullValues,
		}
		if format == "tsv" {
			decoder.Usual = "\t"
		}
		return decoder
	}
}
