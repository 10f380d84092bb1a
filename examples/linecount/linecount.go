// Package linecount is an example of a stage. It is not built into lodepipe.
package linecount

import (
	"context"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
)

// Kind describes the stage.
var Kind = stages.Kind{
	Name:    "linecount",
	Summary: "Counts the lines of each text.",
	Example: "linecount: {column: text, skip_blank: true}",
	New:     func() stages.Stage { return &Options{Column: "text"} },
}

// Options are the stage's options.
type Options struct {
	Column    string `yaml:"column" doc:"The text column."`
	Output    string `yaml:"output" doc:"The new column. Without it, lines."`
	SkipBlank bool   `yaml:"skip_blank" doc:"Leave out lines that hold only whitespace."`
}

// Plan implements stages.Stage.
func (o *Options) Plan(_ context.Context, p *stages.Planner) {
	column, _ := p.Column(p.Input, "column", o.Column, stages.Text)
	added := arrow.Field{Name: p.OutputName(o.Output, "lines"), Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	tables := p.Add(stages.Step{
		Name:    "count",
		Inputs:  []stages.Input{{Table: p.Input, Reads: []string{column.Name}}},
		Outputs: []stages.Output{{Schema: columnar.WithFields(p.Input.Schema, added), Passes: true, RowForRow: true}},
		Open: stages.Map(func(task stages.Task, _ int, batch stages.Batch) (arrow.Record, error) {
			texts := columnar.Strings(batch.Record, column.Name)
			counts, total := make([]int64, texts.Len()), int64(0)
			for row := range counts {
				if texts.IsValid(row) {
					counts[row] = o.count(texts.Value(row))
					total += counts[row]
				}
			}
			task.Count("lines", total)
			return columnar.With(batch.Record, added, columnar.NewFixed(added.Type, counts, columnar.ValidityOf(texts))), nil
		}),
	})
	p.Give("", tables[0])
	p.Counts = []string{"lines"}
}

func (o *Options) count(text string) (n int64) {
	for line := range strings.Lines(text) {
		if !o.SkipBlank || strings.TrimSpace(line) != "" {
			n++
		}
	}
	return n
}
