package kernel

// Lanes is how many strings the bit-sliced kernels compare at once.
const Lanes = 256

// Slice has one bit for each lane.
type Slice = [Lanes / 64]uint64

// SetLane turns a lane's bit on. The lanes are in the order in which Tally's bytes come out.
func SetLane(s *Slice, lane int) { s[lane%32/8] |= 1 << (lane%8*8 + lane/32) }

// Recurrence is the rule for a cell of a table that has a row for each character of one string, and a column for each
// character of the lanes' strings. Before the first row, a column's state is all ones in high and zeros in low.
type Recurrence int

const (
	// Subsequence clears high in the columns where the longest common subsequence grows.
	Subsequence Recurrence = iota
	// Pairing gives each row the first equal column that is still high, and clears it, as Jaro does.
	Pairing
	// Edits keeps high where the Levenshtein distance rises from the column before, and low where it falls.
	Edits
)

// SweepRows is how many rows one sweep takes, unless it takes a single one.
const SweepRows = 4

type sweepFunc func(high, low, planes []Slice, rows [][2]int)

// Sweep moves the columns' state down by SweepRows rows, or by one. A row is the two places in planes from which the
// slices, taken together, have a bit for each column that equals the row's character.
func (c *CPU) Sweep(r Recurrence, high, low, planes []Slice, rows [][2]int) {
	if len(high) > 0 {
		c.sweep[r](high, low[:len(high)], planes, rows)
	}
}

func (r Recurrence) sweep(high, low, planes []Slice, rows [][2]int) {
	for _, row := range rows {
		for w := range len(Slice{}) {
			var carry, fall uint64
			for j := range high {
				equal, h, l := planes[row[0]+j][w]&planes[row[1]+j][w], &high[j][w], &low[j][w]
				switch r {
				case Subsequence:
					*h, carry = carry|*h&^equal, *h&(equal|carry)
				case Pairing:
					taken := equal & *h &^ carry
					*h, carry = *h^taken, carry|taken
				case Edits:
					// Myers' step for one cell. The carry says that the distance does not rise from the row above.
					level := equal | *l | fall
					*h, *l, carry, fall = fall|carry&^level, level&^carry, (level|*h)&^*l, *h&level
				}
			}
		}
	}
}

// Tally adds to each lane's count the number of columns whose bit is set in mask and, after an exclusive or with flip,
// in x. Flip is all zeros or all ones.
func (c *CPU) Tally(counts *[Lanes]uint16, x, mask []Slice, flip uint64) {
	// The assembly sums in bytes.
	for len(x) > 0 {
		n := min(len(x), 255)
		c.tally(counts, x[:n], mask[:n], flip)
		x, mask = x[n:], mask[n:]
	}
}

func tally(counts *[Lanes]uint16, x, mask []Slice, flip uint64) {
	const lowBits = 0x0101010101010101
	for w := range len(Slice{}) {
		for bit := range 8 {
			var sums uint64
			for j := range x {
				sums += ((x[j][w] ^ flip) & mask[j][w]) >> bit & lowBits
			}
			for b := range 8 {
				counts[bit*32+w*8+b] += uint16(uint8(sums >> (8 * b)))
			}
		}
	}
}
