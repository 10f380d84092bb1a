package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"
)

// charsMap is SentencePiece's precompiled normalization: a darts-clone double
// array from texts to their replacements. The zero value replaces nothing.
type charsMap struct {
	units []dartsUnit
	// replacements each end with a NUL.
	replacements string
}

type dartsUnit uint32

func (u dartsUnit) label() uint32  { return uint32(u) & (1<<31 | 0xFF) }
func (u dartsUnit) offset() uint32 { return uint32(u) >> 10 << (u & (1 << 9) >> 6) }
func (u dartsUnit) hasLeaf() bool  { return u&(1<<8) != 0 }
func (u dartsUnit) value() int     { return int(u &^ (1 << 31)) }

var errCharsMap = errors.New("its precompiled_charsmap is damaged; get the file again")

// newCharsMap reads the array's size in bytes, the array, and the replacements.
// It checks every node that a lookup can reach, so lookups cannot fail.
func newCharsMap(blob []byte) (*charsMap, error) {
	if len(blob) == 0 {
		return new(charsMap), nil
	}
	if len(blob) < 4 {
		return nil, errCharsMap
	}
	size, blob := int(binary.LittleEndian.Uint32(blob)), blob[4:]
	if size == 0 || size%1024 != 0 || size > len(blob) || !utf8.Valid(blob[size:]) {
		return nil, errCharsMap
	}
	m := &charsMap{make([]dartsUnit, size/4), string(blob[size:]) + "\x00"}
	for i := range m.units {
		m.units[i] = dartsUnit(binary.LittleEndian.Uint32(blob[4*i:]))
	}
	if !m.sound() {
		return nil, errCharsMap
	}
	return m, nil
}

func (m *charsMap) sound() bool {
	seen := make([]bool, len(m.units))
	for todo := []uint32{0}; len(todo) > 0; {
		node := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		base := node ^ m.units[node].offset()
		if int(base) >= len(m.units) {
			return false
		}
		if m.units[node].hasLeaf() {
			if at := m.units[base].value(); at >= len(m.replacements) || !utf8.RuneStart(m.replacements[at]) {
				return false
			}
		}
		if seen[base] {
			continue
		}
		seen[base] = true
		for label := uint32(1); label < 256; label++ {
			if m.units[base^label].label() == label {
				todo = append(todo, base^label)
			}
		}
	}
	return true
}

// shortest is the lookup of `tokenizers`, which replaces a whole grapheme by
// what the shortest key that starts it becomes.
func (m *charsMap) shortest(grapheme string) (replacement string, found bool) {
	replacement, size := m.match(grapheme, true)
	return replacement, size > 0
}

// longest is SentencePiece's lookup. The size is that of the key, or zero.
func (m *charsMap) longest(text string) (replacement string, size int) { return m.match(text, false) }

func (m *charsMap) match(text string, first bool) (replacement string, size int) {
	if len(m.units) == 0 {
		return "", 0
	}
	base, leaf := m.units[0].offset(), uint32(0)
	for i := 0; i < len(text) && text[i] != 0; i++ {
		node := base ^ uint32(text[i])
		unit := m.units[node]
		if unit.label() != uint32(text[i]) {
			break
		}
		if base = node ^ unit.offset(); unit.hasLeaf() {
			if leaf, size = base, i+1; first {
				break
			}
		}
	}
	if size == 0 {
		return "", 0
	}
	replacement = m.replacements[m.units[leaf].value():]
	return replacement[:strings.IndexByte(replacement, 0)], size
}
