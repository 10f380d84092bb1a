package dedup

import (
	"cmp"
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
	"lodepipe/stages/repeats"
)

// identity is how users know the rows of a table.
type identity struct {
	table *stages.Table
	// field is a column of table, or row_id if rows are numbered.
	field arrow.Field
	// ids holds that column alone, at the positions of table. It is nil if rows are numbered.
	ids *stages.Table
}

func (i identity) numbered() bool { return i.ids == nil }

// identities returns the ids of the stage's rows, and of the rows that they can match.
func (o *Options) identities(p *stages.Planner) (own, matched identity) {
	own = planIdentity(p, p.Input, "id", cmp.Or(o.ID, present(p.Input, rowID)))
	if !own.numbered() {
		repeats.Refuse(p, own.ids, "id")
	}
	if o.Against == "" {
		return own, own
	}
	other := p.Refs[o.Against]
	matched = planIdentity(p, other, "against_id", cmp.Or(o.AgainstID, present(other, o.ID), present(other, rowID)))
	switch {
	case o.AgainstID != "":
		repeats.Refuse(p, matched.ids, "against_id")
	case matched.numbered():
		p.Notef("duplicate_of is the row's position in %s, from 0", o.Against)
	default:
		p.Notef("duplicate_of is the column %q of %s", matched.field.Name, o.Against)
	}
	return own, matched
}

// present returns name if the table has that column.
func present(table *stages.Table, name string) string {
	if table.Schema.HasField(name) {
		return name
	}
	return ""
}

// planIdentity sets a column of ids apart, so that the passes over it read nothing else. With no column, rows are numbered.
func planIdentity(p *stages.Planner, table *stages.Table, option, column string) identity {
	if column == "" {
		return identity{table: table, field: keyed.Words(rowID)[0]}
	}
	field, _ := p.Column(table, option, column, stages.Any)
	schema := arrow.NewSchema([]arrow.Field{field}, nil)
	return identity{table, field, p.Add(stages.Step{
		Name:    option,
		Inputs:  []stages.Input{{Table: table, Reads: []string{field.Name}}},
		Outputs: []stages.Output{{Schema: schema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			return stages.PushFunc(func(_ context.Context, batch stages.Batch) error {
				return task.Emit(0, columnar.Project(batch, schema))
			}), nil
		},
	})[0]}
}

// as declares a column that holds these ids, or nulls.
func (i identity) as(name string) arrow.Field {
	field := i.field
	field.Name, field.Nullable = name, true
	return field
}

// planLookup gives each match's position and similarity, with the id of the row that it matched as duplicate_of.
func (i identity) planLookup(p *stages.Planner, matches *stages.Table) *stages.Table {
	schema := arrow.NewSchema(append(keyed.Words(keyed.At), i.as(duplicateOf), similarityField), nil)
	return p.Add(stages.Step{
		Name: "matched ids",
		Inputs: []stages.Input{{Table: i.ids, Reads: []string{i.field.Name}}, {
			Table: matches, Reads: columnar.Names(matchSchema),
			Route: stages.ByPosition{Of: i.ids, Column: repeats.First}, Order: columnar.Ascending(repeats.First),
		}},
		Outputs: []stages.Output{{Schema: schema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			aligned := stages.NewAligned(task.Side(1), repeats.First)
			return keyed.Operator{OnClose: aligned.Close, PushFunc: func(_ context.Context, batch stages.Batch) error {
				for found, err := range aligned.For(batch) {
					if err != nil {
						return err
					}
					rows := make([]int32, found.NumRows())
					for row, first := range columnar.Values[stages.Position](found, repeats.First) {
						rows[row] = int32(first - batch.Start)
					}
					columns := []arrow.Array{columnar.Column(found, keyed.At), columnar.TakeColumn(batch.Column(0), rows), columnar.Column(found, similarity)}
					if err := task.Emit(0, keyed.Record(schema, columns)); err != nil {
						return err
					}
				}
				return nil
			}}, nil
		},
	})[0]
}
