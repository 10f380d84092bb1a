package label

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/stages/evaluate/study"
)

// Dictionary numbers labels in the order that it meets them. Set Kind, and Labels if
// some have their numbers already. It is for one goroutine, and passes through gob.
type Dictionary struct {
	Kind   Kind
	Labels []string

	codes map[string]int32
	// small and recent spare most rows the map. Both hold a code plus one.
	small  []int32
	recent []recentText
}

// Find returns a label's index in Labels.
func (d *Dictionary) Find(label string) (code int32, known bool) {
	if d.codes == nil {
		d.codes = make(map[string]int32, len(d.Labels))
		for code, known := range d.Labels {
			d.codes[known] = int32(code)
		}
	}
	code, known = d.codes[label]
	return code, known
}

// Code is Find, but adds a label that is new.
func (d *Dictionary) Code(label string) int32 {
	code, known := d.Find(label)
	if !known {
		code, label = int32(len(d.Labels)), strings.Clone(label)
		d.codes[label], d.Labels = code, append(d.Labels, label)
	}
	return code
}

// Encode returns the Code of each row of a Column that has no nulls, reusing the memory of codes, which may be nil.
func (d *Dictionary) Encode(codes []int32, column arrow.Array) ([]int32, error) {
	codes = slices.Grow(codes[:0], column.Len())[:column.Len()]
	if len(codes) == 0 {
		return codes, nil
	}
	switch column := column.(type) {
	case *array.String:
		return codes, d.encodeText(codes, column)
	case *array.Int64:
		encodeIntegers(d, codes, column.Int64Values())
	case *array.Int32:
		encodeIntegers(d, codes, column.Int32Values())
	case *array.Int16:
		encodeIntegers(d, codes, column.Int16Values())
	case *array.Int8:
		encodeIntegers(d, codes, column.Int8Values())
	case *array.Uint64:
		encodeIntegers(d, codes, column.Uint64Values())
	case *array.Uint32:
		encodeIntegers(d, codes, column.Uint32Values())
	case *array.Uint16:
		encodeIntegers(d, codes, column.Uint16Values())
	case *array.Uint8:
		encodeIntegers(d, codes, column.Uint8Values())
	default:
		values := study.Floats(column)
		for _, value := range values {
			if !isWhole(value) {
				return nil, fmt.Errorf("%v is not a whole number, so it is no label; a probability belongs in `score`, and a quantity in `task: regression`", value)
			}
		}
		for from := 0; from < len(values); {
			var integers [512]int64
			n := min(len(integers), len(values)-from)
			for i, value := range values[from : from+n] {
				integers[i] = int64(value)
			}
			encodeIntegers(d, codes[from:], integers[:n])
			from += n
		}
	}
	return codes, nil
}

// Integers from -smallBelow up to smallLimit are looked up by value.
const smallBelow, smallLimit = 1, 1 << 16

func encodeIntegers[T arrow.IntType | arrow.UintType](d *Dictionary, codes []int32, values []T) {
	small, codes := d.small, codes[:len(values)]
	for i, value := range values {
		at := uint64(value) + smallBelow
		if at == 0 && value > 0 { // the largest uint64 is not -1
			at = smallLimit
		}
		if at < uint64(len(small)) && small[at] != 0 {
			codes[i] = small[at] - 1
			continue
		}
		switch {
		case d.Kind == Boolean:
			codes[i] = d.Code(strconv.FormatBool(value != 0))
		case value < 0:
			codes[i] = d.Code(strconv.FormatInt(int64(value), 10))
		default:
			codes[i] = d.Code(strconv.FormatUint(uint64(value), 10))
		}
		// Each of many small slices has a dictionary, so the table grows only with the rows.
		if at < uint64(min(smallLimit, 256+4*len(values))) {
			small = append(small, make([]int32, max(0, int(at)+1-len(small)))...)
			small[at] = codes[i] + 1
		}
	}
	d.small = small
}

// recentText knows a text of up to 16 bytes by its length and its two ends alone.
type recentText struct {
	head, tail   uint64
	length, code int32
	text         string
}

// A text may be in any of a few ways, so that two common ones never evict each other.
const ways, maxRecent = 4, 1 << 14

func (d *Dictionary) encodeText(codes []int32, column *array.String) error {
	offsets, data := column.ValueOffsets(), column.ValueBytes()
	if d.recent == nil {
		d.recent = make([]recentText, ways)
	}
	base, recent := offsets[0], d.recent
rows:
	for row := range codes {
		start, length := int(offsets[row]-base), offsets[row+1]-offsets[row]
		text := data[start : start+int(length)]
		var head, tail uint64
		if start+8 <= len(data) {
			head = binary.LittleEndian.Uint64(data[start:])
		} else {
			var padded [8]byte
			copy(padded[:], text)
			head = binary.LittleEndian.Uint64(padded[:])
		}
		if length > 8 {
			tail = binary.LittleEndian.Uint64(text[length-8:])
		} else {
			head &= 1<<(8*uint(length)) - 1
		}
		high, low := bits.Mul64(head^0x9e3779b97f4a7c15, (tail+uint64(length))^0xd1b54a32d192ed03)
		at := (high ^ low) >> 20 & uint64(len(recent)-ways)
		set := recent[at : at+ways]
		for i := range set {
			if r := &set[i]; r.head == head && r.tail == tail && r.length == length && r.code != 0 && (length <= 16 || r.text == string(text)) {
				codes[row] = r.code - 1
				continue rows
			}
		}
		label, err := d.Kind.Parse(column.Value(row))
		if err != nil {
			return err
		}
		codes[row] = d.Code(label)
		if len(recent) < min(8*ways*len(d.Labels), maxRecent) && len(codes) > len(recent) {
			recent = make([]recentText, 2*len(recent))
			d.recent = recent
		} else if length <= 16 || d.Kind == Text {
			copy(set[1:], set)
			set[0] = recentText{head, tail, length, codes[row] + 1, d.Labels[codes[row]]}
		}
	}
	return nil
}
