package columnar

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// Unify returns a field that holds the values of both, if there is one.
func Unify(a, b arrow.Field) (arrow.Field, bool) {
	t, ok := unifyTypes(a.Type, b.Type)
	if !ok {
		return a, false
	}
	unified := arrow.Field{Name: a.Name, Type: t, Nullable: a.Nullable || b.Nullable}
	switch {
	case a.Type.ID() == arrow.NULL:
		unified.Metadata = b.Metadata
	case b.Type.ID() == arrow.NULL:
		unified.Metadata = a.Metadata
	default:
		unified.Metadata = MergeMetadata(a, b)
	}
	return unified, true
}

// UnifyFields merges two sets of fields by name, in order of first appearance.
// On a conflict it returns the name to blame.
func UnifyFields(a, b []arrow.Field) (fields []arrow.Field, conflict string, ok bool) {
	others := make(map[string]arrow.Field, len(b))
	for _, field := range b {
		others[field.Name] = field
	}
	for _, field := range a {
		other, shared := others[field.Name]
		delete(others, field.Name)
		if !shared {
			field.Nullable = true
		} else if field, ok = Unify(field, other); !ok {
			return nil, field.Name, false
		}
		fields = append(fields, field)
	}
	for _, field := range b {
		if _, added := others[field.Name]; added {
			field.Nullable = true
			fields = append(fields, field)
		}
	}
	return fields, "", true
}

func unifyTypes(a, b arrow.DataType) (arrow.DataType, bool) {
	switch {
	case arrow.TypeEqual(a, b), b.ID() == arrow.NULL:
		return a, true
	case a.ID() == arrow.NULL:
		return b, true
	case IsNumber(a) && IsNumber(b):
		return unifyNumbers(a, b), true
	}
	switch a := a.(type) {
	case *arrow.TimestampType:
		if b, ok := b.(*arrow.TimestampType); ok && (a.TimeZone == "") == (b.TimeZone == "") {
			return &arrow.TimestampType{Unit: max(a.Unit, b.Unit), TimeZone: a.TimeZone}, true
		}
	case *arrow.StructType:
		if b, ok := b.(*arrow.StructType); ok {
			fields, _, ok := UnifyFields(a.Fields(), b.Fields())
			return arrow.StructOf(fields...), ok
		}
	case *arrow.MapType:
		if b, ok := b.(*arrow.MapType); ok {
			key, keysFit := unifyTypes(a.KeyType(), b.KeyType())
			if item, ok := unifyTypes(a.ItemType(), b.ItemType()); ok && keysFit {
				return arrow.MapOf(key, item), true
			}
		}
	case arrow.ListLikeType:
		if b, ok := b.(arrow.ListLikeType); ok && b.ID() != arrow.MAP {
			if item, ok := unifyTypes(a.Elem(), b.Elem()); ok {
				return arrow.ListOf(item), true
			}
		}
	}
	return nil, false
}

// IsNumber reports whether t is an integer or floating-point type.
func IsNumber(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) }

// unifyNumbers may return a type that some values do not fit. Cast then refuses them.
func unifyNumbers(a, b arrow.DataType) arrow.DataType {
	if a.(arrow.FixedWidthDataType).BitWidth() < b.(arrow.FixedWidthDataType).BitWidth() {
		a, b = b, a
	}
	switch {
	case arrow.IsFloating(a.ID()) != arrow.IsFloating(b.ID()):
		return arrow.PrimitiveTypes.Float64
	case arrow.IsUnsignedInteger(a.ID()) != arrow.IsUnsignedInteger(b.ID()):
		return arrow.PrimitiveTypes.Int64
	}
	return a
}

// Conform gives a batch the schema's columns and types. A column that it lacks is null.
func Conform(batch arrow.Record, schema *arrow.Schema) (arrow.Record, error) {
	columns, err := conformColumns(schema.Fields(), int(batch.NumRows()), func(name string) arrow.Array {
		if !batch.Schema().HasField(name) {
			return nil
		}
		return Column(batch, name)
	})
	if err != nil {
		return nil, err
	}
	return array.NewRecord(schema, columns, batch.NumRows()), nil
}

func conformColumns(fields []arrow.Field, rows int, find func(name string) arrow.Array) ([]arrow.Array, error) {
	columns := make([]arrow.Array, len(fields))
	for i, field := range fields {
		column := find(field.Name)
		if column == nil {
			column = array.NewNull(rows)
		}
		var err error
		if columns[i], err = Cast(column, field.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return columns, nil
}

// Cast converts a column to a type that Unify gave for it. A value that would change is an error.
func Cast(column arrow.Array, t arrow.DataType) (arrow.Array, error) {
	if arrow.TypeEqual(column.DataType(), t) {
		return column, nil
	}
	rows, valid := column.Len(), ValidityOf(column)
	if rows == 0 || column.DataType().ID() == arrow.NULL {
		return Nulls(t, rows), nil
	}
	switch column := column.(type) {
	case *array.Timestamp:
		return castTimes(column, t.(*arrow.TimestampType))
	case *array.Struct:
		fields, err := conformColumns(t.(*arrow.StructType).Fields(), rows, func(name string) arrow.Array {
			if at, ok := column.DataType().(*arrow.StructType).FieldIdx(name); ok {
				return column.Field(at)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		children := make([]arrow.ArrayData, len(fields))
		for i, field := range fields {
			children[i] = field.Data()
		}
		return valid.wrap(t, rows, children), nil
	case array.ListLike:
		first, _ := column.ValueOffsets(0)
		offsets := make([]int32, rows+1)
		for row := range rows {
			_, end := column.ValueOffsets(row)
			offsets[row+1] = int32(end - first)
		}
		items, err := Cast(array.NewSlice(column.ListValues(), first, first+int64(offsets[rows])), t.(arrow.ListLikeType).Elem())
		if err != nil {
			return nil, err
		}
		return valid.wrap(t, rows, []arrow.ArrayData{items.Data()}, arrow.GetBytes(offsets)), nil
	}
	return castNumbers(column, t)
}

func castTimes(column *array.Timestamp, t *arrow.TimestampType) (arrow.Array, error) {
	factor := arrow.Timestamp(column.DataType().(*arrow.TimestampType).Unit.Multiplier() / t.Unit.Multiplier())
	times := make([]arrow.Timestamp, column.Len())
	for i, value := range column.TimestampValues() {
		if times[i] = value * factor; times[i]/factor != value && column.IsValid(i) {
			return nil, misfit(column, i, t)
		}
	}
	return NewFixed(t, times, ValidityOf(column)), nil
}

func misfit(column arrow.Array, row int, t arrow.DataType) error {
	return fmt.Errorf("%s cannot be held exactly as %s", column.ValueStr(row), TypeName(t))
}
