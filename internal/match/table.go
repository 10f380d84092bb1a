package match

import (
	"slices"

	"lodepipe/internal/kernel"
)

var cpu = kernel.Available()[0]

// A symbol is a pair of planes. Characters that share one count as equal, which can only raise a bound.
const (
	symbolPlanes = 15
	symbols      = symbolPlanes * (symbolPlanes - 1) / 2
	// filledPlane says which lanes are long enough to have the column.
	filledPlane = symbolPlanes
)

var symbolPairs = func() (pairs [symbols][2]int) {
	n := 0
	for second := range symbolPlanes {
		for first := range second {
			pairs[n], n = [2]int{first, second}, n+1
		}
	}
	return pairs
}()

// planesOf keeps printable ASCII apart, and the small letters within eight planes, which stay in the first cache.
func planesOf(r rune) [2]int { return symbolPairs[uint32(r+symbols-'a')%symbols] }

// counts has a number for each lane.
type counts = [kernel.Lanes]uint16

// table is up to kernel.Lanes strings, each with one bit in every slice.
type table struct {
	lengths []int32
	columns int
	planes  []kernel.Slice
}

func newTable(texts [][]rune) table {
	t := table{lengths: make([]int32, len(texts))}
	for lane, text := range texts {
		t.lengths[lane], t.columns = int32(len(text)), max(t.columns, len(text))
	}
	t.planes = make([]kernel.Slice, (symbolPlanes+1)*t.columns)
	for lane, text := range texts {
		for column, r := range text {
			pair := planesOf(r)
			for _, plane := range [...]int{pair[0], pair[1], filledPlane} {
				kernel.SetLane(&t.planes[plane*t.columns+column], lane)
			}
		}
	}
	return t
}

// sweeper is the scratch space for comparing a string with a table.
type sweeper struct {
	high, low []kernel.Slice
	places    [kernel.SweepRows][2]int
}

// gains runs a recurrence over the cells at most before columns to the left of the diagonal, and after to its right.
// A lane's gain is the length of the common subsequence, the number of pairs, or both lengths less the edits.
func (s *sweeper) gains(dst *counts, r kernel.Recurrence, query []rune, t *table, before, after int) {
	const ones = ^uint64(0)
	high, low := slices.Grow(s.high[:0], t.columns)[:t.columns], slices.Grow(s.low[:0], t.columns)[:t.columns]
	s.high, s.low = high, low
	for i := range high {
		high[i] = kernel.Slice{ones, ones, ones, ones}
	}
	if r == kernel.Edits {
		clear(low)
	}
	for row := 0; row < len(query); {
		rows := s.places[:]
		if len(query)-row < len(rows) {
			rows = rows[:1]
		}
		first, end := max(0, row-before), min(t.columns, row+len(rows)+after)
		if first >= end {
			break
		}
		for i := range rows {
			pair := planesOf(query[row+i])
			rows[i] = [2]int{pair[0]*t.columns + first, pair[1]*t.columns + first}
		}
		cpu.Sweep(r, high[first:end], low[first:end], t.planes, rows)
		row += len(rows)
	}
	*dst = counts{}
	filled := t.planes[filledPlane*t.columns:]
	cpu.Tally(dst, high, filled, ones)
	if r == kernel.Edits {
		cpu.Tally(dst, low, filled, 0)
	}
}
