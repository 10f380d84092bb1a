package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// unknownPenalty is how far below the rarest piece an unknown character scores.
const unknownPenalty = 10

// unigramPieces is what Viterbi searches: `tokenizers` adds float64 and `sentencepiece` float32.
type unigramPieces[Score float32 | float64] struct {
	trie         *trie
	scores       []Score
	unknown      int32
	unknownScore Score
	// longest is the most bytes that one step takes.
	longest int
	// A total beyond rebase either way becomes the new zero.
	rebase Score
}

// step is the last piece of the best path to some byte. Its size is zero until there is one.
type step[Score float32 | float64] struct {
	total    Score
	id, size int32
}

// lattice is one worker's search.
type lattice[Score float32 | float64] struct {
	*unigramPieces[Score]
	steps []step[Score]
}

// search finds the best path through text, going on from a total, and returns its total.
// Of equal paths, the one whose last piece is longest wins.
func (l *lattice[Score]) search(text string, total Score) Score {
	l.steps = slices.Grow(l.steps[:0], len(text)+1)[:len(text)+1]
	clear(l.steps)
	l.steps[0].total = total
	nodes, scores := l.trie.nodes, l.scores
	rootBase := nodes[trieRoot].base
	for start := 0; start < len(text); {
		rest, ahead := text[start:], l.steps[start:]
		total := ahead[0].total
		if total < -l.rebase || total > l.rebase {
			for i := range ahead[:min(len(ahead), l.longest+1)] {
				ahead[i].total -= total
			}
			total = 0
		}
		width, known := min(int(charWidths[rest[0]>>4]), len(rest)), false
		for i, parent, base := 0, int32(trieRoot), rootBase; i < len(rest); {
			at := base + int32(rest[i])
			node := &nodes[at]
			if node.parent != parent {
				break
			}
			if i, parent, base = i+1, at, node.base; node.value != 0 {
				ahead[i].offer(total+scores[node.value-1], node.value-1, i)
				known = known || i == width
			}
		}
		if !known {
			ahead[width].offer(total+l.unknownScore, l.unknown, width)
		}
		start += width
	}
	return l.steps[len(text)].total
}

// charWidths gives a character's bytes by the high half of its first one.
var charWidths = [16]uint8{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4}

func (s *step[Score]) offer(total Score, id int32, size int) {
	if s.size == 0 || total > s.total {
		*s = step[Score]{total, id, int32(size)}
	}
}

// appendKnown appends the ids of the last search, unless one of them is the unknown one.
func (l *lattice[Score]) appendKnown(ids []int32) (_ []int32, ok bool) {
	first := len(ids)
	for end := len(l.steps) - 1; end > 0; end -= int(l.steps[end].size) {
		if l.steps[end].id == l.unknown {
			return ids[:first], false
		}
		ids = append(ids, l.steps[end].id)
	}
	slices.Reverse(ids[first:])
	return ids, true
}

// appendPath appends the tokens of the last search. Unknown ones in a row become one if fuse is set.
func (l *lattice[Score]) appendPath(tokens []token, fuse bool) []token {
	first := len(tokens)
	for end := len(l.steps) - 1; end > 0; {
		id, start := l.steps[end].id, end-int(l.steps[end].size)
		if last := len(tokens) - 1; fuse && id == l.unknown && last >= first && tokens[last].id == id {
			tokens[last].start = start
		} else {
			tokens = append(tokens, token{id: id, start: start, end: end})
		}
		end = start
	}
	slices.Reverse(tokens[first:])
	return tokens
}

// winsBy says whether the path of the last search, through text, beats every other by more than margin.
// Any other path joins it for the last time by some step, so only the steps into it are compared.
func (l *lattice[Score]) winsBy(text string, margin Score) bool {
	// The totals off the path stay as they are, and a negative size marks those on it.
	for end := len(text); end > 0; end += int(l.steps[end].size) {
		l.steps[end].size *= -1
	}
	rivals := func(start, end int, score Score) bool {
		to := l.steps[end]
		return to.size < 0 && int(-to.size) != end-start && l.steps[start].total+score >= to.total-margin
	}
	for start := range text {
		_, width := utf8.DecodeRuneInString(text[start:])
		if rivals(start, start+width, l.unknownScore) {
			return false
		}
		for end, node := start, int32(trieRoot); end < len(text) && node != noNode; {
			node, end = l.trie.child(node, text[end]), end+1
			if value := l.trie.nodes[node].value; value != 0 && rivals(start, end, l.scores[value-1]) {
				return false
			}
		}
	}
	return true
}
