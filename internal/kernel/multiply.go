package kernel

// Part is a block of a product, summed over a range of the depth.
type Part struct {
	// Row is a multiple of RowAlign, and Column of the CPU's Panel.
	Row, Rows, Column, Columns int
	// From and Depth are as aligned as a whole depth.
	From, Depth int
}

// Stride is a length of row that has room for what Apply writes, and spreads rows over the cache's sets.
func Stride(columns int) int { return RoundUp(columns, 96) + 16 }

// Apply writes left × weights + bias to dst, for rows up to a multiple of RowAlign.
func Apply(dst []float32, stride int, left *Left, weights *Right, rows int) {
	if weights.panel != pairedPanel {
		Multiply(dst, stride, left, weights, Part{Rows: rows, Columns: len(weights.scales), Depth: left.values})
		return
	}
	rows = RoundUp(rows, pairedRows)
	check(dst, stride, left, weights, Part{Rows: rows, Columns: len(weights.scales), Depth: left.values})
	if left.depth != weights.depth-1 {
		panic("kernel: the operands' depths differ")
	}
	for from := 0; from < left.depth; from += pairedWords {
		left.cpu.paired(&dst[0], 4*stride, &left.words[from], 4*left.stride, &left.scales[0],
			&weights.words[from*pairedPanel], 4*weights.depth*pairedPanel, &weights.scales[0], &weights.bias[0],
			rows/pairedRows, len(weights.scales)/pairedPanel, min(pairedWords, left.depth-from), from == 0, from+pairedWords >= left.depth)
	}
}

// Multiply writes a part of left × right + bias to the start of dst. It writes
// whole tiles: rows up to a multiple of RowAlign, and columns of the CPU's Panel.
func Multiply(dst []float32, stride int, left *Left, right *Right, part Part) {
	cpu, precision := left.cpu, left.precision
	part.Rows, part.Columns = RoundUp(part.Rows, cpu.tileRows), RoundUp(part.Columns, cpu.Panel)
	check(dst, stride, left, right, part)
	cpu.multiply[precision](&dst[0], 4*stride, &left.words[part.Row*left.stride+precision.words(part.From)], 4*left.stride, &left.scales[part.Row],
		&right.words[part.Column*right.depth+precision.rightWords(part.From)*cpu.Panel], 4*right.depth*cpu.Panel,
		&right.scales[part.Column], &right.bias[part.Column], part.Rows/cpu.tileRows, part.Columns/cpu.Panel, precision.words(part.Depth))
}

// check keeps the assembly within its slices.
func check(dst []float32, stride int, left *Left, right *Right, part Part) {
	if right.cpu != left.cpu || right.precision != left.precision || min(part.Rows, part.Columns, left.precision.words(part.Depth)) <= 0 ||
		part.Depth%16 != 0 || part.From+part.Depth > left.values || left.precision.rightWords(part.From+part.Depth) >= right.depth ||
		part.Row+part.Rows > len(left.scales) || part.Column+part.Columns > len(right.scales) ||
		part.Columns > stride || (part.Rows-1)*stride+part.Columns > len(dst) {
		panic("kernel: the operands do not fit the part")
	}
}
