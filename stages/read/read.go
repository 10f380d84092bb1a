// Package read is the stage that brings files into a job.
package read

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
	"lodepipe/internal/workers"
	"lodepipe/stages"
)

// Kind is the read stage.
var Kind = stages.Kind{
	Name:    "read",
	Summary: "Reads files as one table.",
	Details: "Files are read in natural path order (`part-2` before `part-10`). " +
		"Folders and globs pass over names that start with `.` or `_`.",
	Example: `read: {path: "corpus/**/*.parquet", columns: [id, text]}`,
	Source:  true,
	New:     func() stages.Stage { return &Options{} },
}

// Options are the stage's options.
type Options struct {
	Path       []string `yaml:"path" required:"true" doc:"Files, folders or globs; ** spans folders."`
	Format     string   `yaml:"format" enum:"parquet,jsonl,json,csv,tsv" doc:"The format. By default each file's extension decides."`
	Columns    []string `yaml:"columns" doc:"The columns to keep, in this order. By default, all."`
	Delimiter  string   `yaml:"delimiter" doc:"CSV: the character between cells, tab, or none for one column. By default it is found from the first rows."`
	Quoted     *bool    `yaml:"quoted" doc:"CSV: false makes quotes ordinary characters."`
	Header     *bool    `yaml:"header" doc:"CSV: whether the first row names the columns."`
	Names      []string `yaml:"names" doc:"CSV: the columns' names."`
	SkipRows   *int     `yaml:"skip_rows" min:"0" doc:"CSV: the number of lines above the table."`
	Trim       bool     `yaml:"trim" doc:"CSV: drop the spaces around each cell."`
	NullValues []string `yaml:"null_values" doc:"CSV: cells that stand for null."`
	Encoding   string   `yaml:"encoding" doc:"The encoding of text files, such as windows-1252. By default UTF-8, or what a byte order mark says."`
}

// input is one file, once it has been inspected.
type input struct {
	storage.Entry
	*columnar.Layout
}

// Plan implements stages.Stage.
func (o *Options) Plan(ctx context.Context, p *stages.Planner) {
	source := &stages.Source{Patterns: o.Path}
	for _, pattern := range o.Path {
		files, err := o.match(ctx, p.Store, pattern)
		if err != nil {
			p.Problemf("path", "%v", err)
		}
		source.Files = append(source.Files, files...)
	}
	if len(p.Problems) > 0 {
		return
	}
	target := shardBytes(source.Files)
	inputs, err := o.inspect(ctx, p.Env, source.Files, target)
	if err != nil {
		p.Problemf("path", "%v", err)
		return
	}
	schema, err := unify(inputs)
	if err != nil {
		p.Problemf("path", "%v", err)
		return
	}
	if o.Columns != nil {
		schema = columnar.SelectFields(schema, p.Columns(&stages.Table{Schema: schema}, "columns", o.Columns))
	}
	source.Sampled = slices.ContainsFunc(inputs, func(in *input) bool { return in.Sampled })
	source.Cheap = !slices.ContainsFunc(inputs, func(in *input) bool { return o.formatOf(in.Path) != "parquet" })
	source.Shards = shards(p.Store, inputs, schema, target)
	p.Give("", &stages.Table{Schema: schema, Source: source})
}

func (o *Options) inspect(ctx context.Context, env stages.Env, files []storage.Entry, splitBytes int64) ([]*input, error) {
	inputs := make([]*input, len(files))
	// Inspection uses the run's pool, so the files are spread over one of their own.
	err := workers.New(env.Pool.Size()).Each(ctx, len(files), func(_, i int) error {
		inputs[i] = &input{Entry: files[i]}
		return inputs[i].use(ctx, env.Store, func(file storage.File) (err error) {
			how := columnar.Inspection{SplitBytes: splitBytes, Thorough: env.Thorough, Pool: env.Pool}
			inputs[i].Layout, err = o.decoder(files[i].Path).Inspect(ctx, file, how)
			return err
		})
	})
	return inputs, err
}

// use opens the file for work, and puts its name on an error.
func (in *input) use(ctx context.Context, store storage.Store, work func(storage.File) error) error {
	file, err := store.Open(ctx, in.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := work(file); err != nil {
		return fmt.Errorf("%s: %w", in.Path, err)
	}
	return nil
}

// unify returns a schema that holds every file's columns.
func unify(inputs []*input) (*arrow.Schema, error) {
	fields := inputs[0].Schema.Fields()
	for i, in := range inputs {
		var conflict string
		var ok bool
		if fields, conflict, ok = columnar.UnifyFields(fields, in.Schema.Fields()); ok {
			continue
		}
		field, _ := columnar.FindField(in.Schema, conflict)
		for _, earlier := range inputs[:i] {
			if other, has := columnar.FindField(earlier.Schema, conflict); has {
				if _, ok := columnar.Unify(other, field); !ok {
					return nil, fmt.Errorf("column %q is %s in %s, but %s in %s",
						conflict, columnar.TypeName(other.Type), earlier.Path, columnar.TypeName(field.Type), in.Path)
				}
			}
		}
		return nil, fmt.Errorf("column %q is %s in %s, which does not fit the files before it", conflict, columnar.TypeName(field.Type), in.Path)
	}
	return arrow.NewSchema(fields, nil), nil
}
