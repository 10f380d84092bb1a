package celltext

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar/textfile"
)

// JSON spells any row as a JSON value.
func JSON(column arrow.Array) Appender {
	value := Text(column)
	_, isNested := column.DataType().(arrow.NestedType)
	switch id := column.DataType().ID(); {
	case id == arrow.NULL:
		return func(dst []byte, _ int) []byte { return append(dst, "null"...) }
	case id != arrow.BOOL && !isNested && !IsNumeric(column.DataType()):
		value = quoted(column)
	}
	if column.NullN() == 0 {
		return value
	}
	return func(dst []byte, row int) []byte {
		if column.IsNull(row) {
			return append(dst, "null"...)
		}
		return value(dst, row)
	}
}

// Cells returns a function that gives a row's Text, which lasts until the next call.
func Cells(column arrow.Array) func(row int) []byte {
	if strings, ok := column.(*array.String); ok {
		return func(row int) []byte {
			value := strings.Value(row)
			return unsafe.Slice(unsafe.StringData(value), len(value))
		}
	}
	var scratch []byte
	text := Text(column)
	return func(row int) []byte {
		scratch = text(scratch[:0], row)
		return scratch
	}
}

func quoted(column arrow.Array) Appender {
	cell := Cells(column)
	return func(dst []byte, row int) []byte { return appendQuoted(dst, cell(row)) }
}

// Object spells a row of several columns as a JSON object.
func Object(fields []arrow.Field, columns []arrow.Array) Appender {
	keys, values := make([][]byte, len(fields)), make([]Appender, len(fields))
	for i, field := range fields {
		if i > 0 {
			keys[i] = []byte{','}
		}
		keys[i], values[i] = append(appendQuoted(keys[i], []byte(field.Name)), ':'), JSON(columns[i])
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, value := range values {
			dst = value(append(dst, keys[i]...), row)
		}
		return append(dst, '}')
	}
}

func nested(column arrow.Array) Appender {
	switch c := column.(type) {
	case *array.Struct:
		members := make([]arrow.Array, c.NumField())
		for i := range members {
			members[i] = c.Field(i)
		}
		return Object(c.DataType().(*arrow.StructType).Fields(), members)
	case *array.Map:
		key, item := quoted(c.Keys()), JSON(c.Items())
		return sequence(c, "{}", func(dst []byte, i int) []byte { return item(append(key(dst, i), ':'), i) })
	}
	list := column.(array.ListLike)
	return sequence(list, "[]", JSON(list.ListValues()))
}

func sequence(list array.ListLike, brackets string, item Appender) Appender {
	return func(dst []byte, row int) []byte {
		dst = append(dst, brackets[0])
		start, end := list.ValueOffsets(row)
		for i := start; i < end; i++ {
			if i > start {
				dst = append(dst, ',')
			}
			dst = item(dst, int(i))
		}
		return append(dst, brackets[1])
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendQuoted(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		n := PlainEnd(text, 0)
		if dst = append(dst, text[:n]...); n == len(text) {
			return append(dst, '"')
		}
		if c := text[n]; shortEscapes[c] != 0 {
			dst = append(dst, '\\', shortEscapes[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[n+1:]
	}
}

// special marks the first quote, backslash or control character in a word.
func special(word uint64) uint64 {
	// Flipping this bit takes a quote to 0x20, just above the control characters.
	return textfile.Below(word^textfile.Ones*0x02, 0x21) | textfile.Below(word^textfile.Ones*'\\', 1)
}

// PlainEnd returns the offset of the first byte that a JSON string must escape, at or after i, or len(data).
func PlainEnd(data []byte, i int) int {
	for ; i+16 <= len(data); i += 16 {
		pair := data[i : i+16]
		if found := special(binary.LittleEndian.Uint64(pair)); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
		if found := special(binary.LittleEndian.Uint64(pair[8:])); found != 0 {
			return i + 8 + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(data) && data[i] != '"' && data[i] != '\\' && data[i] >= ' ' {
		i++
	}
	return i
}
