package similarity

import (
	"math"
	"math/bits"
)

func lengthGap(a, b []rune) int { return max(len(a)-len(b), len(b)-len(a)) }

// hamming counts the longer string's extra characters as differences.
func (w *Worker) hamming(choice *Text, limit int) int {
	a, b := w.query.Runes, choice.Runes
	edits := lengthGap(a, b)
	if edits > limit {
		return edits
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			edits++
		}
	}
	return edits
}

func (w *Worker) indel(choice *Text, limit int) int {
	total := len(w.query.Runes) + len(choice.Runes)
	return total - 2*w.sketchedSubsequence(&w.plain, choice.Runes, choice, (total-limit+1)/2)
}

func (w *Worker) outsideSubsequence(choice *Text, limit int) int {
	most := max(len(w.query.Runes), len(choice.Runes))
	return most - w.sketchedSubsequence(&w.plain, choice.Runes, choice, most-limit)
}

func (w *Worker) levenshtein(choice *Text, limit int) int { return w.myers(choice.Runes, limit, 0) }

func (w *Worker) osa(choice *Text, limit int) int { return w.myers(choice.Runes, limit, ^uint64(0)) }

// myers is Levenshtein's distance by Myers's method. With every bit of swaps
// set, it is Hyyrö's extension to transpositions.
func (w *Worker) myers(text []rune, limit int, swaps uint64) int {
	query := w.query.Runes
	if gap := lengthGap(query, text); gap > limit || len(query) == 0 {
		return gap
	}
	// The distance is the top of the last column, plus the steps down it.
	edits, blocks := len(text), w.plain.masks()
	var carries []uint8
	if len(blocks) > 1 {
		carries = zeroed(&w.carries, len(text))
	}
	for i := range blocks {
		var up, down uint64
		if len(blocks) == 1 && swaps == 0 {
			up, down = myersWord(&blocks[0], text)
		} else {
			up, down = myersBlock(&blocks[i], text, carries, swaps)
		}
		unused := max(0, 64*(i+1)-len(query))
		edits += bits.OnesCount64(up<<unused) - bits.OnesCount64(down<<unused)
	}
	return edits
}

// myersWord returns the rows at which the last column rises and falls.
func myersWord(b *block, text []rune) (up, down uint64) {
	up = ^uint64(0)
	for _, r := range text {
		m := b.mask(r)
		same := ((m&up + up) ^ up) | (m | down)
		plus, minus := (down|^(same|up))<<1|1, (same&up)<<1
		up, down = minus|^(same|plus), plus&same
	}
	return up, down
}

// myersBlock is myersWord for one of several blocks. A carry passes three bits
// to the next block: no rise along the row, a fall, and half a transposition.
func myersBlock(b *block, text []rune, carries []uint8, swaps uint64) (up, down uint64) {
	var same, before uint64
	up = ^uint64(0)
	for j, r := range text {
		var carry uint64
		if j < len(carries) {
			carry = uint64(carries[j])
		}
		m, fall := b.mask(r), carry>>1&1
		half, x := m&^same, m|fall
		same = ((x&up + up) ^ up) | (x | down) | (half<<1|carry>>2)&before
		plus, minus := down|^(same|up), same&up
		if j < len(carries) {
			carries[j] = uint8(^plus>>63 | minus>>63<<1 | half>>63<<2)
		}
		plus, minus = plus<<1|^carry&1, minus<<1|fall
		up, down, before = minus|^(same|plus), plus&same, m&swaps
	}
	return up, down
}

// damerau lies between two thirds of OSA and OSA, which is far quicker to find.
func (w *Worker) damerau(choice *Text, limit int) int {
	a, b := w.query.Runes, choice.Runes
	gap := lengthGap(a, b)
	if gap > limit {
		return gap
	}
	// No edit, not even a swap, takes more than one character out of a common subsequence.
	least := max(len(a), len(b)) - w.subsequence(&w.plain, b)
	if least > limit {
		return least
	}
	osa := w.osa(choice, math.MaxInt)
	if least = max(least, (2*osa+2)/3); least > limit || least == osa {
		return least
	}
	return w.zhao(a, b, (min(osa, limit)+gap)/2+2)
}

// zhao is Zhao and Sahni's linear-space Damerau-Levenshtein distance, over the
// alignments that stay within band of the diagonal.
func (w *Worker) zhao(a, b []rune, band int) int {
	const far = math.MaxInt32 / 2
	// Column j is at index j+1, so that the one before column 0 exists.
	width := len(b) + 2
	cells := zeroed(&w.cells, 4*width)
	for i := range cells {
		cells[i] = far
	}
	older, above, row, swapDown := cells[:width], cells[width:2*width], cells[2*width:3*width], cells[3*width:]
	for j := range len(b) + 1 {
		above[j+1] = int32(j)
	}
	lastA := rune(-1)
	for i, r := range a {
		first, end := max(0, i-band), min(len(b), i+band+1)
		left, swapAcross, lastB := int32(far), int32(far), rune(-1)
		if first == 0 {
			left = int32(i + 1)
		}
		row[first+1] = left
		for j := first; j < end; j++ {
			c, cost := b[j], above[j+1]
			if c == r {
				swapDown[j], swapAcross = above[j]-int32(i), older[j+1]-int32(j)
			} else {
				cost = min(cost, above[j+2], left) + 1
				if lastB == r {
					cost = min(cost, swapDown[j]+int32(i))
				}
				if lastA == c {
					cost = min(cost, swapAcross+int32(j))
				}
			}
			row[j+2], left, lastB = cost, cost, c
		}
		older, above, row, lastA = above, row, older, r
	}
	return int(above[len(b)+1])
}
