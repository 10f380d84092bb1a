package jobs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
)

// OutputName is how a spec refers to one of the stage's outputs.
func (s *Stage) OutputName(output stages.Named) string {
	if output.Name == "" {
		return s.Name
	}
	return s.Name + "." + output.Name
}

// input finds the rows that an entry takes. The table is nil after a problem, here or upstream.
func (p *planning) input(e *entry) (*stages.Table, []string) {
	above := len(p.plan.Stages) - 1
	if e.from == nil && above < 0 {
		p.found.addf(e.line, "%s: there is no stage above to take rows from; start with `read`", e.name)
		return nil, nil
	}
	if e.from == nil {
		return p.output(above, "", e.line, e.name), []string{p.plan.Stages[above].Name}
	}
	where := e.name + ".from"
	var tables []*stages.Table
	var names []string
	for _, item := range e.from.each() {
		var table *stages.Table
		if slices.Contains(names, item.text) && item.shape == scalar {
			p.found.addf(item.line, "%s: %s is listed twice", where, item)
		} else if p.found.expect(item, scalar, where, "the name of a stage") {
			table = p.resolve(reference{where, item})
		}
		tables, names = append(tables, table), append(names, item.text)
	}
	switch {
	case len(tables) == 0:
		p.found.addf(e.from.line, "%s: the list is empty", where)
	case len(tables) == 1:
		return tables[0], names
	case !slices.Contains(tables, nil):
		table, differences := union(tables, names)
		if table != nil {
			return table, names
		}
		p.found.addf(e.from.line, "%s: a union needs the same columns and types, but %s", where, strings.Join(differences, "; "))
		p.schemaBlamed = true
	}
	return nil, names
}

// resolve finds "stage" or "stage.output" among the stages planned so far.
func (p *planning) resolve(ref reference) *stages.Table {
	name, output, _ := strings.Cut(ref.name.text, ".")
	entries, current := p.spec.entries, len(p.plan.Stages)
	at := slices.IndexFunc(entries, func(e *entry) bool { return e.name == name })
	// "read" is ambiguous once a second unnamed read has come.
	repeated := at >= 0 && !entries[at].named && slices.ContainsFunc(entries[:current], func(e *entry) bool {
		return e.numbered && e.kind != nil && e.kind.Name == name
	})
	var message string
	switch {
	case at < 0:
		var names []string
		for _, e := range entries[:current] {
			if !e.numbered {
				names = append(names, e.name)
			}
		}
		message = unknown("stage", name, names)
	case at >= current:
		message = fmt.Sprintf("%q is the stage on line %d, and a stage can only take from those above it", name, entries[at].line)
	case entries[at].numbered || repeated:
		message = fmt.Sprintf("%q is one of several stages of its kind; give the one you mean a `name`", name)
	default:
		return p.output(at, output, ref.name.line, ref.path)
	}
	p.found.addf(ref.name.line, "%s: %s", ref.path, message)
	return nil
}

func (p *planning) output(index int, name string, line int, where string) *stages.Table {
	stage := p.plan.Stages[index]
	var names []string
	for _, output := range stage.Outputs {
		if output.Name == name {
			return output.Table
		}
		names = append(names, stage.OutputName(output))
	}
	switch {
	case !p.sound[index]:
	case len(names) == 0:
		p.found.addf(line, "%s: %s gives no rows; name another stage with `from`, such as %s", where, stage.Name, strings.Join(stage.From, ", "))
	default:
		p.found.addf(line, "%s: %s", where, unknown("output", stage.OutputName(stages.Named{Name: name}), names))
	}
	return nil
}

// union has the first table's column order. It is nil if the tables differ.
func union(tables []*stages.Table, names []string) (*stages.Table, []string) {
	first := tables[0].Schema
	fields := first.Fields()
	var differences []string
	for i, table := range tables[1:] {
		name := names[i+1]
		for _, field := range first.Fields() {
			if !table.Schema.HasField(field.Name) {
				differences = append(differences, fmt.Sprintf("%s lacks %q", name, field.Name))
			}
		}
		for _, field := range table.Schema.Fields() {
			at := first.FieldIndices(field.Name)
			if len(at) == 0 {
				differences = append(differences, fmt.Sprintf("%s lacks %q", names[0], field.Name))
				continue
			}
			merged := &fields[at[0]]
			if !arrow.TypeEqual(merged.Type, field.Type) {
				differences = append(differences, fmt.Sprintf("%q is %s in %s and %s in %s",
					field.Name, columnar.TypeName(merged.Type), names[0], columnar.TypeName(field.Type), name))
			}
			merged.Nullable = merged.Nullable || field.Nullable
			merged.Metadata = columnar.MergeMetadata(*merged, field)
		}
	}
	if differences != nil {
		return nil, differences
	}
	return &stages.Table{Schema: arrow.NewSchema(fields, nil), Union: tables}, nil
}
