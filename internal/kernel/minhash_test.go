package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMinHashMatchesPlain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for length := range 200 {
		x, multipliers := make([]uint64, length), make([]uint32, HashLanes*(1+length%4))
		for i := range x {
			x[i] = random.Uint64()
		}
		for i := range multipliers {
			multipliers[i] = random.Uint32()
		}
		want := make([]uint32, len(multipliers))
		plain.MinHash(want, multipliers, x)
		for _, cpu := range tuned() {
			got := make([]uint32, len(multipliers))
			if cpu.MinHash(got, multipliers, x); !slices.Equal(got, want) {
				t.Fatalf("%s, %d values: got %x, want %x", cpu.Name, length, got, want)
			}
		}
	}
}
