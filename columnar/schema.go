package columnar

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
)

// Names lists a schema's columns.
func Names(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

// FindField returns the column with this name or, failing that, the only one
// that differs from it just in letter case and spacing.
func FindField(schema *arrow.Schema, name string) (arrow.Field, bool) {
	if exact := schema.FieldIndices(name); len(exact) > 0 {
		return schema.Field(exact[0]), true
	}
	near := slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return FoldName(f.Name) != FoldName(name) })
	if len(near) != 1 {
		return arrow.Field{}, false
	}
	return near[0], true
}

// FoldName makes the spellings of a column name equal: "Doc ID " and "doc_id".
func FoldName(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(name), "_"))
}

// WithFields replaces the columns of the same names, and appends the others.
func WithFields(schema *arrow.Schema, added ...arrow.Field) *arrow.Schema {
	fields := schema.Fields()
	for _, field := range added {
		if at := schema.FieldIndices(field.Name); len(at) > 0 {
			fields[at[0]] = field
		} else {
			fields = append(fields, field)
		}
	}
	return arrow.NewSchema(fields, nil)
}

// SelectFields returns the named columns, in the order given.
func SelectFields(schema *arrow.Schema, names []string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = schema.Field(schema.FieldIndices(name)[0])
	}
	return arrow.NewSchema(fields, nil)
}

// TypeName spells a type for users.
func TypeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.StringType:
		return "string"
	case *arrow.MapType:
		return "map<" + TypeName(t.KeyType()) + ", " + TypeName(t.ItemType()) + ">"
	case *arrow.ListType:
		return "list<" + TypeName(t.Elem()) + ">"
	case *arrow.StructType:
		parts := make([]string, t.NumFields())
		for i, field := range t.Fields() {
			parts[i] = field.Name + ": " + TypeName(field.Type)
		}
		return "struct<" + strings.Join(parts, ", ") + ">"
	}
	return t.String()
}
