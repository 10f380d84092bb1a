package kernel

import (
	"math"
	"slices"
)

// Right is the right operand of a product: columns of packed values, with a
// bias for each. Columns lie in panels, which hold the first word of each of
// their columns, then the second, and so on.
//
// In int16 a column is followed by its pairProducts. In int8 each group is followed by two words: its step, as a multiple of the
// column's, and the sum that cancels the left operand's offset.
type Right struct {
	cpu       *CPU
	precision Precision
	// depth is the number of words in a column, with the one that follows it.
	depth, panel int
	words        []uint32
	scales, bias []float32
	// line is scratch space for packing.
	line  []uint32
	steps []float32
}

// Reset makes room for columns of depth values, as Left.Reset does. A column that is not set gives its bias.
func (r *Right) Reset(cpu *CPU, precision Precision, columns, depth int, bias float32) {
	r.reset(cpu, precision, cpu.Panel, columns, depth, bias)
}

// ResetWeights is Reset for an operand that only Apply will use.
func (r *Right) ResetWeights(cpu *CPU, precision Precision, columns, depth int) {
	panel := cpu.Panel
	if cpu.paired != nil && precision == Int16 {
		panel = pairedPanel
	}
	r.reset(cpu, precision, panel, columns, depth, 0)
}

func (r *Right) reset(cpu *CPU, precision Precision, panel, columns, depth int, bias float32) {
	r.cpu, r.precision, r.panel, r.depth = cpu, precision, panel, precision.rightWords(depth)+1
	columns = RoundUp(columns, panel)
	r.words, r.scales, r.bias = Grow(r.words, columns*r.depth), Grow(r.scales, columns), Grow(r.bias, columns)
	r.line, r.steps = Grow(r.line, max(r.depth, columns)), Grow(r.steps, depth/groupValues)
	clear(r.scales)
	for i := range r.bias {
		r.bias[i] = bias
	}
}

func (p Precision) rightWords(values int) int {
	if p == Int8 {
		return values / groupValues * (groupWords + 2)
	}
	return p.words(values)
}

// Set packs one column, which is x times scale.
func (r *Right) Set(column int, x []float32, scale, bias float32) {
	if r.precision.rightWords(len(x))+1 != r.depth {
		panic("kernel: a column has the wrong length")
	}
	line, panel := r.line[:r.depth], r.panel
	if r.bias[column] = bias; r.precision == Int8 {
		r.scales[column] = scale * r.packInt8(line, x)
	} else {
		r.scales[column] = scale * r.cpu.pack(r.precision, line, x)
	}
	dst := r.words[column/panel*panel*r.depth+column%panel:]
	for i, word := range line {
		dst[i*panel] = word
	}
}

func (r *Right) packInt8(line []uint32, x []float32) (unit float32) {
	// With values up to 63, two of them times two offset left values cannot saturate 16 bits.
	const largest, multiples = 63, 127
	r.cpu.groupSteps(r.steps, x, 1.0/int8Norm, 1.0/largest, negligible)
	unit = slices.Max(r.steps) / multiples
	for g, step := range r.steps {
		multiple := min(multiples, uint32(step/unit)+1)
		r.steps[g] = float32(multiple) * unit
		group := line[g*(groupWords+2):][:groupWords+2]
		r.cpu.toInt8(group, x[g*groupValues:][:groupValues], r.steps[g:])
		// The low and the high half of each word are summed apart.
		var sums uint32
		for i, word := range group[:groupWords] {
			sums += word&0x00ff00ff + word>>8&0x00ff00ff
			group[i] = word ^ 0x80808080
		}
		const offsets = 128 * groupValues / 2
		low, high := 128*(offsets-sums&0xffff), 128*(offsets-sums>>16)
		if r.cpu.vnni {
			group[groupWords], group[groupWords+1] = math.Float32bits(float32(multiple)), low+high
		} else {
			group[groupWords], group[groupWords+1] = multiple|multiple<<16, low&0xffff|high<<16
		}
	}
	return unit
}

// SetRows fills an fp32 or int16 operand from the first rows of a matrix,
// and with zeros below them, for a left operand that comes from SetSoftmax.
func (r *Right) SetRows(matrix []float32, stride, rows int) {
	columns, panel := len(r.scales), r.panel
	row := func(i int) []float32 { return matrix[i*stride:][:columns] }
	step := float32(1)
	if r.precision == Int16 {
		step = negligible
		for i := range rows {
			_, largest := r.cpu.measure(row(i))
			step = max(step, largest/largestValue)
		}
	}
	for i := range r.scales {
		r.scales[i] = step
	}
	line := r.line[:columns]
	for word := range r.depth - 1 {
		switch first := word << r.precision; {
		case first >= rows:
			clear(line)
		case r.precision == FP32:
			copy(floats(line), row(first))
		case first+1 == rows:
			r.cpu.interleave(line, row(first), row(first), 1/step, 0)
		default:
			r.cpu.interleave(line, row(first), row(first+1), 1/step, 1/step)
		}
		for start := 0; start < columns; start += panel {
			copy(r.words[start*r.depth+word*panel:][:panel], line[start:])
		}
	}
}
