package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSlicedKernelsMatchPlain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	noise := func(n int) []Slice {
		s := make([]Slice, n)
		for i := range s {
			s[i] = Slice{random.Uint64(), random.Uint64(), random.Uint64(), ^uint64(0)}
		}
		return s
	}
	for round := range 300 {
		columns, recurrence := 2*round, Recurrence(round%3)
		high, low, planes, rows := noise(columns), noise(columns), noise(columns+50), make([][2]int, 1+round%2*(SweepRows-1))
		for i := range rows {
			rows[i] = [2]int{random.IntN(50), random.IntN(50)}
		}
		run := func(cpu *CPU) (state []Slice, counts [Lanes]uint16) {
			state = slices.Concat(high, low)
			cpu.Sweep(recurrence, state[:columns], state[columns:], planes, rows)
			cpu.Tally(&counts, high, planes, 0)
			cpu.Tally(&counts, low, planes, ^uint64(0))
			return state, counts
		}
		wantState, wantCounts := run(plain)
		for _, cpu := range tuned() {
			if state, counts := run(cpu); !slices.Equal(state, wantState) || counts != wantCounts {
				t.Fatalf("%s differs in recurrence %d on %d rows and %d columns", cpu.Name, recurrence, len(rows), columns)
			}
		}
	}
}
