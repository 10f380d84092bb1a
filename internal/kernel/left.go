package kernel

import (
	"math"
	"unsafe"
)

const (
	// Two int16 vectors of this norm, once rounded, have a dot product below 2^31.
	int16Norm = 46000
	// The sum of two int16 values of this size is one too.
	int16Largest = 16383
	// Likewise below 2^15 for half a group of int8: (178 + √32/2)² is 32,700.
	int8Norm = 178
	// Values this small count as zero, since their squares would vanish.
	negligible = 1e-15

	// Softmax weights in int16 sum to at most weightsSum, and meet values of at most largestValue.
	weightsSum, largestValue = 250_000, 8191
)

// Left is the left operand of a product: rows of packed values. In int16 a
// row is followed by its pairProducts. In int8, each group is followed by its
// step, and values are offset by 128.
type Left struct {
	cpu       *CPU
	precision Precision
	// A row has this many values in depth words, and the next starts stride after it.
	values, depth, stride int
	words                 []uint32
	scales                []float32
	steps                 []float32
}

// words is how many words of a left row hold this many values.
func (p Precision) words(values int) int {
	if p == Int8 {
		return values / groupValues * (groupWords + 1)
	}
	return values >> p
}

// Grow returns a slice of n values that starts on a cache line, reusing s if it can.
func Grow[T float32 | uint32](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	s = make([]T, n+16)
	return s[-uintptr(unsafe.Pointer(&s[0]))%64/4:][:n]
}

// Reset makes room for rows of depth values: a multiple of the CPU's Panel or, in int8, of Align.
func (l *Left) Reset(cpu *CPU, precision Precision, rows, depth int) {
	rows = RoundUp(rows, RowAlign)
	l.cpu, l.precision, l.values, l.depth = cpu, precision, depth, precision.words(depth)
	l.stride = RoundUp(l.depth+1, 16)
	l.words, l.scales, l.steps = Grow(l.words, rows*l.stride), Grow(l.scales, rows), Grow(l.steps, depth/groupValues)
}

func (l *Left) row(row, values int) []uint32 {
	if values != l.values {
		panic("kernel: a row has the wrong length")
	}
	return l.words[row*l.stride:][:l.depth+1]
}

// Set packs one row.
func (l *Left) Set(row int, x []float32) {
	if dst := l.row(row, len(x)); l.precision == Int8 {
		l.cpu.groupSteps(l.steps, x, 1.0/int8Norm, 1.0/127, negligible)
		l.cpu.toInt8(dst, x, l.steps)
	} else {
		l.scales[row] = l.cpu.pack(l.precision, dst, x)
	}
}

// SetSoftmax packs the softmax, in base 2, of up to 16,384 scores, which it overwrites. It
// serves fp32 and int16, and the right operand must come from Right.SetRows.
func (l *Left) SetSoftmax(row int, scores []float32) {
	dst, sum := l.row(row, len(scores)), l.cpu.exponentiate(scores)
	if l.precision == FP32 {
		copy(floats(dst), scores)
		l.scales[row] = 1 / sum
		return
	}
	scale := float32(math.MaxInt16 - 1)
	if sum*scale > weightsSum {
		scale = weightsSum / sum
	}
	l.cpu.toInt16(dst, scores, scale)
	l.scales[row] = 1 / (sum * scale)
}

// pack writes x in fp32 or int16, and returns what a unit is worth.
func (c *CPU) pack(precision Precision, dst []uint32, x []float32) float32 {
	if precision == FP32 {
		copy(floats(dst), x)
		return 1
	}
	squares, largest := c.measure(x)
	step := max(float32(math.Sqrt(float64(squares)))/int16Norm, largest/int16Largest, negligible)
	c.toInt16(dst, x, 1/step)
	dst[len(x)/2] = c.pairProducts(dst[:len(x)/2])
	return step
}

func floats(words []uint32) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}
