package columnar

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
)

// SortKey orders rows by one column. Nulls come last in both directions.
type SortKey struct {
	Column     string
	Descending bool
}

// sortEntry is a row with the word that it is being sorted by.
type sortEntry struct {
	word uint64
	row  int32
}

// sortLevel sorts entries stably by one key, and leaves equal words on the ties.
type sortLevel func(entries, spare []sortEntry)

// SortedRows returns a batch's rows in order. Ties keep their order.
func SortedRows(batch arrow.Record, order []SortKey) []int32 {
	levels := make([]sortLevel, len(order))
	for i, key := range order {
		column := Column(batch, key.Column)
		if words := orderedWords(column); words != nil && column.NullN() == 0 {
			levels[i] = wordLevel(words, key.Descending)
		} else {
			levels[i] = bytesLevel(columnKey(column, key.Descending))
		}
	}
	entries := make([]sortEntry, batch.NumRows())
	for i := range entries {
		entries[i].row = int32(i)
	}
	sortLevels(entries, make([]sortEntry, len(entries)), levels)
	rows := make([]int32, len(entries))
	for i, e := range entries {
		rows[i] = e.row
	}
	return rows
}

func sortLevels(entries, spare []sortEntry, levels []sortLevel) {
	if len(entries) < 2 || len(levels) == 0 {
		return
	}
	levels[0](entries, spare)
	for start, end := 0, 1; len(levels) > 1 && start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].word == entries[start].word {
			end++
		}
		if end-start > 1 {
			sortLevels(entries[start:end], spare, levels[1:])
		}
	}
}

func wordLevel(words []uint64, descending bool) sortLevel {
	var flip uint64
	if descending {
		flip = ^flip
	}
	return func(entries, spare []sortEntry) {
		for i := range entries {
			entries[i].word = words[entries[i].row] ^ flip
		}
		radixSort(entries, spare)
	}
}

// radixSort deals entries by the top bits of their range, and sorts each pile.
func radixSort(entries, spare []sortEntry) {
	const small, maxBits = 32, 10
	if len(entries) <= small {
		insertionSort(entries)
		return
	}
	low, high := entries[0].word, entries[0].word
	for _, e := range entries {
		low, high = min(low, e.word), max(high, e.word)
	}
	if low == high {
		return
	}
	shift := uint(max(0, bits.Len64(high-low)-min(maxBits, bits.Len(uint(len(entries))))))
	var buffer [1 << maxBits]int32
	next := buffer[:(high-low)>>shift+1]
	for _, e := range entries {
		next[(e.word-low)>>shift]++
	}
	var total, largest int32
	for pile, count := range next {
		next[pile], total, largest = total, total+count, max(largest, count)
	}
	for _, e := range entries {
		pile := (e.word - low) >> shift
		spare[next[pile]] = e
		next[pile]++
	}
	copy(entries, spare)
	if largest <= small {
		insertionSort(entries)
		return
	}
	start := int32(0)
	for _, end := range next {
		radixSort(entries[start:end], spare)
		start = end
	}
}

func insertionSort(entries []sortEntry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].word > e.word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

func bytesLevel(key KeyFunc) sortLevel {
	var keys []byte
	var ends []int
	return func(entries, _ []sortEntry) {
		keys, ends = keys[:0], append(ends[:0], 0)
		for i := range entries {
			keys, entries[i].word = key(keys, int(entries[i].row)), uint64(i)
			ends = append(ends, len(keys))
		}
		of := func(e sortEntry) []byte { return keys[ends[e.word]:ends[e.word+1]] }
		slices.SortFunc(entries, func(a, b sortEntry) int {
			return cmp.Or(bytes.Compare(of(a), of(b)), cmp.Compare(a.word, b.word))
		})
		for i := 1; i < len(entries); i++ {
			if bytes.Equal(of(entries[i-1]), of(entries[i])) {
				entries[i].word = entries[i-1].word
			}
		}
	}
}
