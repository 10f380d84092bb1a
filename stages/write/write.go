// Package write is the stage that declares an output. The runner publishes it.
package write

import (
	"context"

	"lodepipe/columnar"
	"lodepipe/columnar/parquet"
	"lodepipe/stages"
)

// Kind is the write stage.
var Kind = stages.Kind{
	Name:    "write",
	Summary: "Writes a table as one file or a folder of parts, and passes it on.",
	Details: "The output appears whole, once every stage and `require` has passed; until then the previous one stays. " +
		"A folder that holds files which lodepipe did not write is never replaced.",
	Example: "write: {path: out/vectors, compression: zstd}",
	New:     func() stages.Stage { return &Options{Compression: "snappy", PartSize: 256 << 20} },
}

// Options are the stage's options.
type Options struct {
	Path        string      `yaml:"path" required:"true" doc:"One file if it ends in a format's extension, or else a folder of parts."`
	Columns     []string    `yaml:"columns" doc:"The columns to write, in this order. By default, all."`
	Compression string      `yaml:"compression" enum:"snappy,zstd,gzip,lz4,brotli,none" doc:"The codec."`
	PartSize    stages.Size `yaml:"part_size" doc:"The size that a folder's parts aim for."`
	Overwrite   bool        `yaml:"overwrite" doc:"Replace a single file even if lodepipe did not write it."`
	AllowEmpty  bool        `yaml:"allow_empty" doc:"Replace an output that has rows even if this run has none."`
}

// Plan implements stages.Stage.
func (o *Options) Plan(_ context.Context, p *stages.Planner) {
	p.Give("", p.Input)
	columns := columnar.Names(p.Input.Schema)
	if o.Columns != nil {
		columns = p.Columns(p.Input, "columns", o.Columns)
	}
	format, compression := columnar.FormatOf(o.Path)
	if compression != "" || format != "" && format != "parquet" {
		p.Problemf("path", "only Parquet can be written; end the path in .parquet, or name a folder")
	}
	encoder, err := parquet.NewEncoder(columnar.SelectFields(p.Input.Schema, columns), o.Compression)
	if err != nil {
		p.Problemf("", "%v", err)
	}
	p.Sinks = append(p.Sinks, &stages.Sink{
		Table: p.Input, Columns: columns, Path: o.Path, Single: format != "", Extension: ".parquet",
		PartBytes: int64(o.PartSize), Encoder: encoder, Overwrite: o.Overwrite, AllowEmpty: o.AllowEmpty,
	})
}
