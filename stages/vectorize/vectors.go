package vectorize

import (
	"errors"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/internal/sparse"
	"lodepipe/stages"
)

// widthKey is in a vector column's metadata, if its width is known before any row is read.
const widthKey = "lodepipe:width"

var (
	denseType  = arrow.ListOf(arrow.PrimitiveTypes.Float64)
	sparseType = arrow.StructOf(field("indices", arrow.ListOf(arrow.PrimitiveTypes.Int32)), field("values", denseType))
)

// IsSparse overlooks the names of list items, which differ between file formats.
func IsSparse(t arrow.DataType) bool {
	s, ok := t.(*arrow.StructType)
	is := func(i int, name string, item arrow.Type) bool {
		list, ok := s.Field(i).Type.(*arrow.ListType)
		return ok && s.Field(i).Name == name && list.Elem().ID() == item
	}
	return ok && s.NumFields() == 2 && is(0, "indices", arrow.INT32) && is(1, "values", arrow.FLOAT64)
}

// WidthOf gives the width that a column of sparse vectors states, or nil.
func WidthOf(vectors arrow.Field) *int {
	text, _ := vectors.Metadata.GetValue(widthKey)
	if width, err := strconv.Atoi(text); err == nil {
		return &width
	}
	return nil
}

func sparseColumn(m sparse.Matrix, valid columnar.Validity) arrow.Array {
	indices, values := columnar.NewList(m.Offsets, columnar.Numbers(m.Indices), valid), columnar.NewList(m.Offsets, columnar.Numbers(m.Values), valid)
	return columnar.NewArray(sparseType, indices.Len(), valid, []arrow.ArrayData{indices.Data(), values.Data()})
}

func denseColumn(m sparse.Matrix, input arrow.Array, width int) arrow.Array {
	offsets, values := make([]int32, len(m.Offsets)), make([]float64, (input.Len()-input.NullN())*width)
	for row := range input.Len() {
		for i := m.Offsets[row]; i < m.Offsets[row+1]; i++ {
			values[offsets[row]+m.Indices[i]] = m.Values[i]
		}
		// A column of the null type calls its rows valid.
		if offsets[row+1] = offsets[row]; len(values) > 0 && input.IsValid(row) {
			offsets[row+1] += int32(width)
		}
	}
	return columnar.NewList(offsets, columnar.Numbers(values), columnar.ValidityOf(input))
}

var errVector = errors.New("a vector needs ascending indices within its width, and one finite value for each")

// readVectors copies the input column of counts.
func (v *vectorizer) readVectors(batch stages.Batch) (sparse.Matrix, error) {
	m, row, err := ReadSparse(columnar.Column(batch.Record, v.column), v.width)
	if err != nil {
		err = blame(batch, row, err)
	}
	return m, err
}

// ReadSparse copies a column of sparse vectors, or says which row is unsound. A null is an empty row, and a width of 0 is unknown.
func ReadSparse(column arrow.Array, width int) (sparse.Matrix, int, error) {
	vectors := column.(*array.Struct)
	indexLists, valueLists := vectors.Field(0).(*array.List), vectors.Field(1).(*array.List)
	indices, values := indexLists.ListValues().(*array.Int32), valueLists.ListValues().(*array.Float64)
	m := sparse.Matrix{Offsets: make([]int32, 1, vectors.Len()+1)}
	for row := range vectors.Len() {
		if vectors.IsValid(row) {
			start, end := indexLists.ValueOffsets(row)
			first, last := valueLists.ValueOffsets(row)
			sound, previous := indexLists.IsValid(row) && valueLists.IsValid(row) && end-start == last-first, int32(-1)
			for i, j := int(start), int(first); sound && i < int(end); i, j = i+1, j+1 {
				index, value := indices.Value(i), values.Value(j)
				sound = indices.IsValid(i) && values.IsValid(j) && index > previous && (width == 0 || int(index) < width) && isFinite(value)
				m.Indices, m.Values, previous = append(m.Indices, index), append(m.Values, value), index
			}
			if !sound {
				return m, row, errVector
			}
		}
		m.Offsets = append(m.Offsets, int32(len(m.Indices)))
	}
	return m, 0, nil
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func blame(batch stages.Batch, row int, err error) error {
	return &stages.RowError{At: batch.Start + stages.Position(row), Err: err}
}
