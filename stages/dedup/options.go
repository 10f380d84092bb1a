package dedup

import (
	"cmp"
	"slices"

	"lodepipe/columnar"
	"lodepipe/stages"
)

const leastThreshold = 0.05

// check reports options that are out of range or do not go together.
func (o *Options) check(p *stages.Planner) {
	given := map[string]bool{
		"threshold": o.Threshold != nil, "ngram": o.Ngram != nil, "analyzer": o.Analyzer != "", "scorer": o.Scorer != "",
		"linkage": o.Linkage != "", "signatures": o.Signatures, "keep": len(o.Keep) > 0, "column": o.Column != "",
		"against_column": o.AgainstColumn != nil, "against_id": o.AgainstID != "",
	}
	refuse := func(when bool, why string, options ...string) {
		for _, option := range options {
			if when && given[option] {
				given[option] = false
				p.Problemf(option, "%s", why)
			}
		}
	}
	refuse(o.Method == exactMethod, "the exact method does not take this option; remove it, or set `method: minhash` to find near-duplicates",
		"threshold", "ngram", "analyzer", "scorer", "linkage", "signatures")
	refuse(o.Columns != nil, "give either `column` or `columns`", "column")
	refuse(o.Against == "", "this option needs `against`, the other input", "against_column", "against_id")
	refuse(o.Against != "", "with `against`, rows do not match each other; move this option to a second dedup stage that has no `against`", "linkage", "keep")
	if o.Scorer == containmentScorer {
		refuse(o.Against == "", "containment needs `against`, the input whose texts are looked for", "scorer")
		refuse(true, "containment does not use signatures; remove this option", "signatures")
	}
	if saved, _ := columnar.FindField(p.Input.Schema, signatureColumn); saved.Name == signatureColumn && saved.Metadata.FindKey(signatureKey) < 0 {
		refuse(true, `the input already has a column "signature"; rename or drop it first`, "signatures")
	}
	if !given["threshold"] {
		return
	}
	if t := *o.Threshold; t >= 100*leastThreshold && t <= 100 {
		p.Problemf("threshold", "expected a number from %g to 1, but found %g; for %g%%, write %.6g", leastThreshold, t, t, t/100)
	} else if t < leastThreshold || t > 1 {
		p.Problemf("threshold", "expected a number from %g to 1, but found %g", leastThreshold, t)
	}
}

// comparison finds the columns that the options name, and plans the order of keeping.
func (o *Options) comparison(p *stages.Planner) comparison {
	option, names := "column", []string{cmp.Or(o.Column, "text")}
	if o.Columns != nil {
		option, names = "columns", nil
		for _, column := range o.Columns {
			names = append(names, column.Column)
		}
	}
	c := comparison{rows: o.corpus(p, p.Input, option, names), threshold: *cmp.Or(o.Threshold, new(0.8)), transitive: o.Linkage == "transitive"}
	if o.Against == "" {
		c.rows = o.planKeep(p, c.rows)
		return c
	}
	others := o.AgainstColumn
	if others == nil {
		others = names
	}
	// Texts are joined, so the two inputs need not have as many.
	if o.Method == exactMethod && len(others) != len(names) {
		p.Problemf("against_column", "the key has %d columns here and %d in the other input; name one for each, in the same order", len(names), len(others))
	}
	c.against = new(o.corpus(p, p.Refs[o.Against], "against_column", others))
	return c
}

func (o *Options) corpus(p *stages.Planner, table *stages.Table, option string, names []string) corpus {
	if len(names) == 0 {
		p.Problemf(option, "name at least one column")
	}
	c := corpus{table: table, columns: p.Columns(table, option, names)}
	if o.Method != exactMethod {
		c.columns = slices.DeleteFunc(c.columns, func(name string) bool {
			_, isText := p.Column(table, option, name, stages.Text)
			return !isText
		})
	}
	return c
}
