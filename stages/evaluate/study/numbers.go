package study

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
)

// Floats reads a Numeric column. The result may be the column's own memory.
func Floats(column arrow.Array) []float64 {
	switch column := column.(type) {
	case *array.Float64:
		return column.Float64Values()
	case *array.Float32:
		return widen(column.Float32Values())
	case *array.Float16:
		// Every half fits, so the cast cannot fail.
		wide, _ := columnar.Cast(column, arrow.PrimitiveTypes.Float64)
		return Floats(wide)
	case *array.Int64:
		return widen(column.Int64Values())
	case *array.Int32:
		return widen(column.Int32Values())
	case *array.Int16:
		return widen(column.Int16Values())
	case *array.Int8:
		return widen(column.Int8Values())
	case *array.Uint64:
		return widen(column.Uint64Values())
	case *array.Uint32:
		return widen(column.Uint32Values())
	case *array.Uint16:
		return widen(column.Uint16Values())
	case *array.Uint8:
		return widen(column.Uint8Values())
	}
	values := make([]float64, column.Len())
	for i := range values {
		if column.(*array.Boolean).Value(i) {
			values[i] = 1
		}
	}
	return values
}

func widen[T arrow.IntType | arrow.UintType | float32](narrow []T) []float64 {
	values := make([]float64, len(narrow))
	for i, value := range narrow {
		values[i] = float64(value)
	}
	return values
}

// Items returns the items of all the lists, end to end.
func Items(lists array.ListLike) arrow.Array {
	if lists.Len() == 0 {
		return columnar.Nulls(lists.ListValues().DataType(), 0)
	}
	start, _ := lists.ValueOffsets(0)
	_, end := lists.ValueOffsets(lists.Len() - 1)
	return array.NewSlice(lists.ListValues(), start, end)
}
