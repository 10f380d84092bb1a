package kernel

import "math"

// HashLanes is how many minima MinHash finds in one pass.
const HashLanes = 32

// MinHash sets each minimum to the least 32-bit product of its multiplier and
// the low half of a value of x. The minima are a multiple of HashLanes.
func (c *CPU) MinHash(minima, multipliers []uint32, x []uint64) {
	for i := 0; i < len(minima); i += HashLanes {
		c.minHash((*[HashLanes]uint32)(minima[i:]), (*[HashLanes]uint32)(multipliers[i:]), x)
	}
}

func minHash(minima, multipliers *[HashLanes]uint32, x []uint64) {
	for i, multiplier := range multipliers {
		least := uint32(math.MaxUint32)
		for _, value := range x {
			least = min(least, multiplier*uint32(value))
		}
		minima[i] = least
	}
}
