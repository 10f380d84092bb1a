package columnar

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Concat joins one or more batches that have the same schema.
func Concat(batches []arrow.Record) (arrow.Record, error) {
	if len(batches) == 1 {
		return batches[0], nil
	}
	var rows int64
	for _, batch := range batches {
		rows += batch.NumRows()
	}
	columns := make([]arrow.Array, batches[0].NumCols())
	parts := make([]arrow.Array, len(batches))
	for c := range columns {
		for i, batch := range batches {
			parts[i] = batch.Column(c)
		}
		var err error
		if columns[c], err = array.Concatenate(parts, memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	return array.NewRecord(batches[0].Schema(), columns, rows), nil
}

// Take returns the given rows of a batch. Row -1 is all nulls.
func Take(batch arrow.Record, rows []int32) arrow.Record {
	columns := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = TakeColumn(column, rows)
	}
	return array.NewRecord(batch.Schema(), columns, int64(len(rows)))
}

// TakeColumn is Take for one column.
func TakeColumn(column arrow.Array, rows []int32) arrow.Array {
	for i, row := range rows {
		// A view keeps the whole column alive, so a few rows are copied even if they are consecutive.
		if row < 0 || row != rows[0]+int32(i) || 2*len(rows) < column.Len() {
			break
		} else if i == len(rows)-1 {
			return array.NewSlice(column, int64(rows[0]), int64(row)+1)
		}
	}
	return take(column.Data(), rows)
}

func take(data arrow.ArrayData, rows []int32) arrow.Array {
	t, n := data.DataType(), len(rows)
	if t.ID() == arrow.NULL || data.Len() == 0 || n == 0 {
		return Nulls(t, n)
	}
	valid := takeValidity(data, rows)
	switch t := t.(type) {
	case *arrow.BooleanType:
		return valid.wrap(t, n, nil, takeBits(data.Buffers()[1].Bytes(), data.Offset(), rows))
	case *arrow.StringType, *arrow.BinaryType:
		from, to := takeOffsets(data, rows)
		return valid.wrap(t, n, nil, arrow.GetBytes(to), takeRuns(values[byte](data, 2), 1, from, to, rows))
	case *arrow.ListType, *arrow.MapType:
		from, to := takeOffsets(data, rows)
		return valid.wrap(t, n, []arrow.ArrayData{takeItems(data.Children()[0], from, to, rows)}, arrow.GetBytes(to))
	case *arrow.FixedSizeListType:
		items := make([]int32, 0, n*int(t.Len()))
		for _, row := range rows {
			for i := range t.Len() {
				items = append(items, (int32(data.Offset())+max(row, 0))*t.Len()+i)
			}
		}
		return valid.wrap(t, n, []arrow.ArrayData{take(data.Children()[0], items).Data()})
	case *arrow.StructType:
		children := make([]arrow.ArrayData, t.NumFields())
		for i, child := range data.Children() {
			children[i] = take(array.NewSliceData(child, int64(data.Offset()), int64(data.Offset()+data.Len())), rows).Data()
		}
		return valid.wrap(t, n, children)
	}
	fixed, width := FixedBytes(data)
	switch width {
	case 4:
		return valid.wrap(t, n, nil, arrow.GetBytes(takeValues(arrow.GetData[uint32](fixed), rows)))
	case 8:
		return valid.wrap(t, n, nil, arrow.GetBytes(takeValues(arrow.GetData[uint64](fixed), rows)))
	}
	taken := make([]byte, n*width)
	for i, row := range rows {
		copy(taken[i*width:(i+1)*width], fixed[int(max(row, 0))*width:])
	}
	return valid.wrap(t, n, nil, taken)
}

// FixedBytes returns the values of a column of whole-byte fixed width, and that width.
func FixedBytes(data arrow.ArrayData) ([]byte, int) {
	width := data.DataType().(arrow.FixedWidthDataType).BitWidth() / 8
	return values[byte](data, 1)[data.Offset()*width:][:data.Len()*width], width
}

func takeValues[T any](from []T, rows []int32) []T {
	to := make([]T, len(rows))
	for i, row := range rows {
		if row >= 0 {
			to[i] = from[row]
		}
	}
	return to
}

// takeBits treats nil as all ones.
func takeBits(from []byte, offset int, rows []int32) []byte {
	to := make([]byte, bitutil.BytesForBits(int64(len(rows))))
	for i, row := range rows {
		if row >= 0 && (from == nil || bitutil.BitIsSet(from, offset+int(row))) {
			bitutil.SetBit(to, i)
		}
	}
	return to
}

func takeValidity(data arrow.ArrayData, rows []int32) Validity {
	var from []byte
	if data.NullN() != 0 {
		from = values[byte](data, 0)
	}
	if len(from) == 0 {
		if from = nil; !slices.Contains(rows, -1) {
			return Validity{}
		}
	}
	bits := takeBits(from, data.Offset(), rows)
	return Validity{bits, len(rows) - bitutil.CountSetBits(bits, 0, len(rows))}
}

func takeOffsets(data arrow.ArrayData, rows []int32) (from, to []int32) {
	from, to = values[int32](data, 1)[data.Offset():], make([]int32, len(rows)+1)
	for i, row := range rows {
		if to[i+1] = to[i]; row >= 0 {
			if to[i+1] += from[row+1] - from[row]; to[i+1] < 0 {
				panic("a batch's column passed 2 GiB")
			}
		}
	}
	return from, to
}

// takeRuns copies variable-length rows of fixed-width items, neighbours at once.
func takeRuns(items []byte, width int, from, to, rows []int32) []byte {
	taken := make([]byte, int(to[len(rows)])*width)
	for i := 0; i < len(rows); {
		first := i
		for i++; i < len(rows) && rows[first] >= 0 && rows[i] == rows[i-1]+1; {
			i++
		}
		if rows[first] < 0 {
			continue
		}
		size, dst, src := int(to[i]-to[first])*width, taken[int(to[first])*width:], items[int(from[rows[first]])*width:]
		// A short run is copied as two words, with no call. Later rows overwrite the excess.
		if size <= 16 && len(dst) >= 16 && len(src) >= 16 {
			*(*[16]byte)(dst) = [16]byte(src)
		} else {
			copy(dst[:size], src)
		}
	}
	return taken
}

func takeItems(child arrow.ArrayData, from, to, rows []int32) arrow.ArrayData {
	total := int(to[len(rows)])
	if t, ok := child.DataType().(arrow.FixedWidthDataType); ok && t.BitWidth() >= 8 && child.NullN() == 0 {
		items, width := FixedBytes(child)
		return Validity{}.wrap(t, total, nil, takeRuns(items, width, from, to, rows)).Data()
	}
	items := make([]int32, 0, total)
	for i, row := range rows {
		for item := range to[i+1] - to[i] {
			items = append(items, from[row]+item)
		}
	}
	return take(child, items).Data()
}
