package columnar

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// The functions here wrap slices as arrays without copying. The caller gives the slices up.

// Validity marks an array's nulls. The zero value has none.
type Validity struct {
	Bits  []byte
	Nulls int
}

// ValidityOf has a null wherever column has one.
func ValidityOf(column arrow.Array) Validity {
	if column.NullN() == 0 {
		return Validity{}
	}
	bits := make([]byte, bitutil.BytesForBits(int64(column.Len())))
	if column.DataType().ID() != arrow.NULL {
		bitutil.CopyBitmap(column.NullBitmapBytes(), column.Data().Offset(), column.Len(), bits, 0)
	}
	return Validity{bits, column.NullN()}
}

func (v Validity) wrap(t arrow.DataType, rows int, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	wrapped := make([]*memory.Buffer, 1+len(buffers))
	if v.Nulls > 0 {
		wrapped[0] = memory.NewBufferBytes(v.Bits)
	}
	for i, buffer := range buffers {
		wrapped[1+i] = memory.NewBufferBytes(buffer)
	}
	return array.MakeFromData(array.NewData(t, rows, wrapped, children, v.Nulls, 0))
}

// NewFixed wraps values of a fixed-width type.
func NewFixed[T arrow.FixedWidthType](t arrow.DataType, values []T, valid Validity) arrow.Array {
	return valid.wrap(t, len(values), nil, arrow.GetBytes(values))
}

// NewStrings wraps text in which row i is text[offsets[i]:offsets[i+1]].
func NewStrings(offsets []int32, text []byte, valid Validity) arrow.Array {
	return valid.wrap(arrow.BinaryTypes.String, len(offsets)-1, nil, arrow.GetBytes(offsets), text)
}

// NewList wraps lists in which row i is items[offsets[i]:offsets[i+1]].
func NewList(offsets []int32, items arrow.Array, valid Validity) arrow.Array {
	return valid.wrap(arrow.ListOf(items.DataType()), len(offsets)-1, []arrow.ArrayData{items.Data()}, arrow.GetBytes(offsets))
}

// Numbers wraps numbers that have no nulls.
func Numbers[T number](values []T) arrow.Array {
	return NewFixed(arrow.GetDataType[T](), values, Validity{})
}

// NewArray wraps the children and the buffers, after the validity bitmap, of any type.
func NewArray(t arrow.DataType, rows int, valid Validity, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	return valid.wrap(t, rows, children, buffers...)
}
