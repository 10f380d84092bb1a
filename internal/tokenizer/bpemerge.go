package tokenizer

import (
	"math"
	"math/bits"
	"slices"
)

// mergeRule joins two neighbouring ids into one. Lower ranks go first, and among equals the leftmost.
type mergeRule struct {
	left, right, merged int32
	rank                uint32
}

// mergeTable finds the rule for a pair of ids, by open addressing. Workers share it.
type mergeTable struct {
	slots []mergeRule
	// filter has a bit for the hash of every rule. Most pairs have no rule, and this fits the processor's cache.
	filter []uint64
	shift  uint
}

const (
	noRank = math.MaxUint32
	// There are 1<<filterBits bits of filter for each slot.
	filterBits = 3
)

// newMergeTable keeps the last rule for a pair. No rank may be noRank.
func newMergeTable(rules []mergeRule) *mergeTable {
	size := bits.Len(uint(len(rules)*3/2 | 8))
	t := &mergeTable{slices.Repeat([]mergeRule{{rank: noRank}}, 1<<size), make([]uint64, 1<<(size+filterBits)/64), uint(64 - size - filterBits)}
	for _, rule := range rules {
		hash := t.hash(rule.left, rule.right)
		t.filter[hash/64] |= 1 << (hash % 64)
		*t.slot(hash, rule.left, rule.right) = rule
	}
	return t
}

// joiningRules lets any two pieces merge that together spell a piece, as tiktoken and SentencePiece do.
func joiningRules(pieces map[string]int32, rank func(id int32) uint32) (rules []mergeRule) {
	rules = make([]mergeRule, 0, 2*len(pieces))
	for piece, id := range pieces {
		for cut := 1; cut < len(piece); cut++ {
			if left, ok := pieces[piece[:cut]]; ok {
				if right, ok := pieces[piece[cut:]]; ok {
					rules = append(rules, mergeRule{left, right, id, rank(id)})
				}
			}
		}
	}
	return rules
}

func (t *mergeTable) hash(left, right int32) uint64 {
	return (uint64(uint32(left))<<32 | uint64(uint32(right))) * 0x9E3779B97F4A7C15 >> (t.shift & 63)
}

// slot returns a pair's rule, or the empty slot where it would be.
func (t *mergeTable) slot(hash uint64, left, right int32) *mergeRule {
	for i := int(hash >> filterBits); ; i = (i + 1) & (len(t.slots) - 1) {
		if rule := &t.slots[i]; rule.left == left && rule.right == right || rule.rank == noRank {
			return rule
		}
	}
}

// symbol is a link in the list of a word's ids.
type symbol struct {
	// merged is what the symbol would become with the next one.
	id, merged     int32
	previous, next int32
}

// bid notes what the symbol at i would merge into, and returns its rank above its place.
func (t *mergeTable) bid(s *symbol, i, right int32) uint64 {
	hash := t.hash(s.id, right)
	if t.filter[hash/64]>>(hash%64)&1 == 0 {
		return math.MaxUint64
	}
	rule := t.slot(hash, s.id, right)
	s.merged = rule.merged
	return uint64(rule.rank)<<32 | uint64(i)
}

// merge applies the rules to a word's ids, in place, and returns how many are left. Unless ends is nil,
// it holds a value for each id, and each id that is left keeps that of its last part.
// It takes n log n time, and allocates only for a long word.
func (t *mergeTable) merge(ids []int32, ends []int) int {
	const short, medium = 16, 128
	switch n := len(ids); {
	case n < 2:
		return n
	case n <= short:
		return t.mergeIn(ids, ends, make([]symbol, short), make([]uint64, 2*short))
	case n <= medium:
		return t.mergeIn(ids, ends, make([]symbol, medium), make([]uint64, 2*medium))
	default:
		return t.mergeIn(ids, ends, make([]symbol, n), make([]uint64, 2*n))
	}
}

// mergeIn holds the bids in a tournament tree: the leaves start at n, and node 1 is the lowest.
func (t *mergeTable) mergeIn(ids []int32, ends []int, symbols []symbol, tree []uint64) (kept int) {
	n := int32(len(ids))
	for i, id := range ids {
		symbols[i] = symbol{id: id, previous: int32(i - 1), next: int32(i + 1)}
	}
	for i := range n - 1 {
		tree[n+i] = t.bid(&symbols[i], i, ids[i+1])
	}
	tree[2*n-1] = math.MaxUint64
	for i := n - 1; i > 0; i-- {
		tree[i] = min(tree[2*i], tree[2*i+1])
	}
	set := func(i int32, bid uint64) {
		node := uint(n + i)
		for ; node > 1; node /= 2 {
			tree[node], bid = bid, min(bid, tree[node^1])
		}
		tree[1] = bid
	}
	for tree[1]>>32 != noRank {
		i := int32(tree[1])
		s := &symbols[i]
		gone, bid := s.next, uint64(math.MaxUint64)
		if s.id, s.next = s.merged, symbols[gone].next; s.next < n {
			symbols[s.next].previous = i
			bid = t.bid(s, i, symbols[s.next].id)
		}
		if s.previous >= 0 {
			set(s.previous, t.bid(&symbols[s.previous], s.previous, s.id))
		}
		set(gone, math.MaxUint64)
		set(i, bid)
	}
	for i := int32(0); i < n; i = symbols[i].next {
		if ids[kept] = symbols[i].id; ends != nil {
			ends[kept] = ends[symbols[i].next-1]
		}
		kept++
	}
	return kept
}
