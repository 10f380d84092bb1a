package dedup

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
	"lodepipe/stages/repeats"
)

// planExact matches rows whose keys are equal.
func planExact(p *stages.Planner, c comparison) *stages.Table {
	var found *stages.Table
	if key := c.rows.key(); c.against == nil {
		found = repeats.Find(p, exactMethod, key, c.rows.order)
	} else {
		other := c.against.key()
		unifyKeys(p, key.Parts, other.Parts)
		found = repeats.FindIn(p, exactMethod, key, other)
	}
	return p.Add(stages.Step{
		Name:    "similarities",
		Inputs:  []stages.Input{{Table: found, Reads: columnar.Names(found.Schema)}},
		Outputs: []stages.Output{{Schema: matchSchema}},
		Open: stages.Map(func(_ stages.Task, _ int, batch stages.Batch) (arrow.Record, error) {
			ones := columnar.Numbers(slices.Repeat([]float64{1}, int(batch.NumRows())))
			return keyed.Record(matchSchema, batch.Columns(), []arrow.Array{ones}), nil
		}),
	})[0]
}

func (c corpus) key() repeats.Key {
	return repeats.Key{Table: c.table, Parts: columnar.SelectFields(c.table.Schema, c.columns).Fields()}
}

// unifyKeys gives each pair of parts a type that holds the values of both.
func unifyKeys(p *stages.Planner, parts, others []arrow.Field) {
	for i, part := range parts {
		common, ok := columnar.Unify(part, others[i])
		if !ok {
			p.Problemf("against", "column %q holds %s and the other input's column %q holds %s, which cannot be compared; give both one type, as with the read stage's `types`",
				part.Name, columnar.TypeName(part.Type), others[i].Name, columnar.TypeName(others[i].Type))
			continue
		}
		parts[i].Type, others[i].Type = common.Type, common.Type
	}
}
