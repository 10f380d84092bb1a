package jsonl

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/decimal128"
)

const decimalDigits = 38

// integer parses a JSON integer, and returns the traits that decide which types hold it.
func integer(text []byte) (value decimal128.Num, traits traitSet) {
	digits := text
	if text[0] == '-' {
		digits = text[1:]
	}
	var high, low uint64
	switch {
	case len(digits) <= 19:
		for _, c := range digits {
			low = low*10 + uint64(c-'0')
		}
	case len(digits) <= decimalDigits:
		n, _ := new(big.Int).SetString(string(digits), 10)
		value = decimal128.FromBigInt(n)
		high, low = uint64(value.HighBits()), value.LowBits()
	default:
		return value, 1<<isInteger | 1<<isHuge
	}
	value, traits = decimal128.New(int64(high), low), 1<<isInteger
	if high != 0 || bits.Len64(low)-bits.TrailingZeros64(low) > 53 {
		traits |= 1 << isPastFloat
	}
	negative := len(digits) < len(text) && (high != 0 || low != 0)
	if negative {
		value, traits = value.Negate(), traits|1<<isNegative
	}
	if high != 0 || negative && low > 1<<63 {
		traits |= 1 << isPast64Bits
	} else if !negative && low >= 1<<63 {
		traits |= 1 << isPastInt64
	}
	return value, traits
}

// float parses a JSON number. As in Python, one out of range is infinite.
func float(text []byte) float64 {
	if value, ok := shortFraction(text); ok {
		return value
	}
	value, _ := strconv.ParseFloat(unsafe.String(&text[0], len(text)), 64)
	return value
}

// shortFraction parses up to 19 digits with no exponent by one exact division, which is faster than strconv.
func shortFraction(text []byte) (float64, bool) {
	sign := 1.0
	if text[0] == '-' {
		sign, text = -1, text[1:]
	}
	point := bytes.IndexByte(text, '.')
	if point < 0 || len(text) > 20 {
		return 0, false
	}
	digits, scale := uint64(0), uint64(1)
	for _, c := range text[:point] {
		digits = digits*10 + uint64(c-'0')
	}
	for _, c := range text[point+1:] {
		if c > '9' {
			return 0, false
		}
		digits, scale = digits*10+uint64(c-'0'), scale*10
	}
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(scale)
	digits <<= up
	quotient, remainder := bits.Div64(digits>>1, digits<<63, scale<<down)
	quotient |= min(remainder, 1) // so that what is just past a tie rounds up
	return sign * float64(quotient) * math.Float64frombits(uint64(1023-63-up+down)<<52), true
}
