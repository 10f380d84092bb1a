package similarity

import (
	"cmp"
	"slices"

	"lodepipe/internal/unitext"
)

// Text is a string prepared for one scorer. It never changes, so goroutines share it.
type Text struct {
	Runes  []rune
	sketch sketch
	// pieces are the distinct words or q-grams in order, and count is how many there are with repeats.
	pieces []piece
	count  int
	// The words in order and joined by spaces, with and without repeats.
	sorted, distinct []rune
	// places holds code point<<32 | position in order, less difflib's popular characters.
	places []uint64
}

// Prepare does the work that depends on only one string.
func (s *Scorer) Prepare(text string) *Text {
	t := new(Text).fill(s, text)
	if s.sketched {
		t.sketch.add(t.Runes)
	}
	return t
}

// fill reuses t's memory. It leaves the sketch empty, which rules nothing out.
func (t *Text) fill(s *Scorer, text string) *Text {
	t.Runes = slices.Grow(t.Runes[:0], unitext.Length(text))
	for _, r := range text {
		t.Runes = append(t.Runes, r)
	}
	if s.prepare != nil {
		s.prepare(s, t)
	}
	return t
}

// piece is a stretch of a Text that occurs count times.
type piece struct {
	// key orders pieces by their first keyRunes characters.
	key               uint64
	start, end, count int32
}

const keyRunes = 3

func (t *Text) addPiece(start, end int) {
	var key uint64
	for i := start; i < start+keyRunes; i++ {
		key <<= 21
		if i < end {
			key |= uint64(t.Runes[i] + 1)
		}
	}
	t.pieces = append(t.pieces, piece{key, int32(start), int32(end), 1})
}

func (t *Text) spelling(p *piece) []rune { return t.Runes[p.start:p.end] }

func comparePieces(a *Text, p *piece, b *Text, q *piece) int {
	if p.key != q.key {
		return cmp.Compare(p.key, q.key)
	}
	return slices.Compare(a.spelling(p), b.spelling(q))
}

// cut fills pieces with the q-grams or, if q is 0, with the words of str.split.
func (t *Text) cut(q int) {
	if q > 0 {
		t.pieces = slices.Grow(t.pieces[:0], len(t.Runes))
		for start := range len(t.Runes) - q + 1 {
			t.addPiece(start, start+q)
		}
	} else {
		t.pieces = slices.Grow(t.pieces[:0], len(t.Runes)/6+1)
		start := 0
		for end := range len(t.Runes) + 1 {
			if end == len(t.Runes) || isSpace(t.Runes[end]) {
				if start < end {
					t.addPiece(start, end)
				}
				start = end + 1
			}
		}
	}
	t.count = len(t.pieces)
	slices.SortFunc(t.pieces, func(p, q piece) int { return comparePieces(t, &p, t, &q) })
	kept := t.pieces[:0]
	for _, p := range t.pieces {
		if last := len(kept) - 1; last >= 0 && comparePieces(t, &kept[last], t, &p) == 0 {
			kept[last].count++
		} else {
			kept = append(kept, p)
		}
	}
	t.pieces = kept
}

func isSpace(r rune) bool { return (r <= ' ' || r > '~') && unitext.IsBlank(string(r)) }

func sortWords(_ *Scorer, t *Text) {
	t.cut(0)
	t.sorted = slices.Grow(t.sorted[:0], len(t.Runes))
	for i := range t.pieces {
		for range t.pieces[i].count {
			t.sorted = appendWord(t.sorted, t.spelling(&t.pieces[i]))
		}
	}
	if t.distinct = t.sorted; len(t.pieces) < t.count {
		t.sorted = slices.Grow(t.sorted, len(t.sorted))
		t.distinct = t.sorted[len(t.sorted):]
		for i := range t.pieces {
			t.distinct = appendWord(t.distinct, t.spelling(&t.pieces[i]))
		}
	}
}

func appendWord(words, word []rune) []rune {
	if len(words) > 0 {
		words = append(words, ' ')
	}
	return append(words, word...)
}

// sharedPieces counts the pieces in both texts, repeats included, up to enough.
func sharedPieces(a, b *Text, enough int) (shared int) {
	for i, j := 0, 0; i < len(a.pieces) && j < len(b.pieces) && shared < enough; {
		p, q := &a.pieces[i], &b.pieces[j]
		if p.key != q.key {
			// Written so that it compiles without a branch, which could not be predicted.
			less := int((p.key - q.key) >> 63)
			i, j = i+less, j+1-less
			continue
		}
		order := slices.Compare(a.spelling(p), b.spelling(q))
		if order == 0 {
			shared += int(min(p.count, q.count))
		}
		if order <= 0 {
			i++
		}
		if order >= 0 {
			j++
		}
	}
	return shared
}
