// Package dedup is the stage that removes duplicate rows. A method finds which
// rows go and what each one matched; one last step then splits the input.
package dedup

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
	"lodepipe/stages/repeats"
)

// Kind is the dedup stage.
var Kind = stages.Kind{
	Name:    "dedup",
	Summary: "Removes rows that repeat an earlier row.",
	Details: "The main output holds the kept rows. `.removed` holds the others, with `duplicate_of` (the id of the kept row) " +
		"and `similarity`. Null and blank texts are never duplicates. Texts are compared exactly, by their 128-bit XXH3 hash; " +
		"to ignore case or spacing, `normalize` into another column first.",
	Example: "dedup: {column: text, id: id}",
	New:     func() stages.Stage { return &Options{Column: "text", Method: "exact"} },
}

// Options are the stage's options.
type Options struct {
	Column string `yaml:"column" doc:"The column to compare."`
	Method string `yaml:"method" doc:"How rows are compared." enum:"exact"`
	ID     string `yaml:"id" doc:"A column of unique, non-null values. Without it a row's id is its position in the stage's input, from 0, which both outputs get as row_id; an input that already has row_id keeps it."`
}

// The columns that the stage adds.
const (
	rowID       = "row_id"
	duplicateOf = "duplicate_of"
	similarity  = "similarity"
)

// Plan implements stages.Stage.
func (o *Options) Plan(_ context.Context, p *stages.Planner) {
	column, _ := p.Column(p.Input, "column", o.Column, stages.Any)
	s := splitter{input: p.Input, id: arrow.Field{Name: rowID, Type: arrow.PrimitiveTypes.Int64}}
	search := repeats.Search{Name: o.Method, Table: p.Input, Column: column.Name}
	if o.ID == "" && p.Input.Schema.HasField(rowID) {
		o.ID = rowID
	}
	kept := p.Input.Schema
	if s.numbered = o.ID == ""; s.numbered {
		kept = columnar.WithFields(kept, s.id)
	} else if s.id, _ = p.Column(p.Input, "id", o.ID, stages.Any); len(p.Problems) == 0 {
		search.ID = s.id.Name
		repeats.Refuse(p, p.Input, "id", s.id.Name)
	}
	s.duplicateOf = arrow.Field{Name: duplicateOf, Type: s.id.Type, Nullable: true}
	for _, name := range []string{duplicateOf, similarity} {
		if kept.HasField(name) {
			p.Problemf("", "the input already has a column %q, which the removed rows need; rename or drop it first", name)
		}
	}
	matches := repeats.Find(p, search)
	outputs := p.Add(stages.Step{
		Name: "split",
		Inputs: []stages.Input{{Table: p.Input}, {
			Table: matches, Reads: columnar.Names(matches.Schema),
			Route: stages.ByPosition{Of: p.Input, Column: repeats.At}, Order: columnar.Ascending(repeats.At),
		}},
		Outputs: []stages.Output{
			{Schema: kept, Passes: true},
			{Schema: columnar.WithFields(kept, s.duplicateOf, similarityField), Passes: true},
		},
		Open: s.open,
	})
	p.Give("", outputs[0])
	p.Give("removed", outputs[1])
	p.Counts = []string{"removed"}
}
