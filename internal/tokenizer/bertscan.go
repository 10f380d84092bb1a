package tokenizer

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"lodepipe/internal/unitext"
)

// role is what a raw character is to BERT's normalizer and pre-tokenizer together.
type role int32

const (
	unseen role = iota
	// inWord also covers what the normalizer drops, since the word goes on.
	inWord
	// A character that is apart is a word of its own, whatever surrounds it.
	apart
	// separator is apart and has no ids.
	separator
	// apartWithID, plus an id, is apart and has just that id.
	apartWithID
)

// bertScanner cuts raw text at whitespace, punctuation and Chinese characters.
// It learns each character's role from the general path when it first meets it.
type bertScanner struct {
	encoder *Encoder
	cache   wordCache
	roles   unitext.Table[role]
	// tail holds the end of a text, padded so that a key can be read from anywhere in a window.
	tail [window + 16]byte
}

var blankTail = [window + 16]byte([]byte(strings.Repeat(" ", window+16)))

func (s *spec) isBert() bool {
	return s.Normalizer != nil && s.Normalizer.Type == "BertNormalizer" &&
		s.PreTokenizer != nil && s.PreTokenizer.Type == "BertPreTokenizer"
}

// withinBertWords says that finding these normalized tokens takes no look across a cut.
func withinBertWords(tokens []addedToken) bool {
	return !slices.ContainsFunc(tokens, func(token addedToken) bool {
		return token.SingleWord || strings.ContainsFunc(token.Content, endsBertWord)
	})
}

func endsBertWord(r rune) bool { return unicode.IsSpace(r) || loadUnicode().is(r, punctuationClass) }

func newBertScanner(e *Encoder) scanner {
	s := &bertScanner{encoder: e, cache: newWordCache(e.appendGeneral)}
	return s.scan
}

func (s *bertScanner) learn(r rune) role {
	normalized := s.encoder.normalized.Apply(s.encoder.t.normalizers, string(r))
	first, _ := utf8.DecodeRuneInString(normalized)
	last, _ := utf8.DecodeLastRuneInString(normalized)
	found := inWord
	if endsBertWord(first) && endsBertWord(last) {
		switch ids := s.encoder.appendGeneral(nil, string(r), math.MaxInt); len(ids) {
		case 0:
			found = separator
		case 1:
			found = apartWithID + role(ids[0])
		default:
			found = apart
		}
	}
	*s.roles.At(r) = found
	return found
}

func (s *bertScanner) scan(ids []int32, text string, limit int) []int32 {
	for i := 0; i < len(text) && len(ids) <= limit; {
		var taken int
		if text[i] < utf8.RuneSelf {
			ids, taken = s.scanWindow(ids, text[i:])
		}
		if i += taken; taken == 0 {
			ids, i = s.scanWord(ids, text, i)
		}
	}
	return ids
}

// scanWindow takes the plain ASCII words and punctuation that end within one
// window, and says how many bytes that was. Their bounds come from bit masks,
// so no lookup waits for the one before it.
func (s *bertScanner) scanWindow(ids []int32, text string) (_ []int32, taken int) {
	source := text
	if len(text) < len(s.tail) {
		s.tail = blankTail
		copy(s.tail[:], text)
		source = unsafe.String(&s.tail[0], len(s.tail))
	}
	source = source[:len(s.tail)]
	alphanumeric, visible, blank := classify(source)
	// A word that reaches another kind of byte, or the window's end, may go on.
	plain := uint64(1)<<bits.TrailingZeros64(^(visible|blank)) - 1
	taken = bits.Len64(plain &^ alphanumeric)
	visible &= 1<<taken - 1
	joined := alphanumeric & (alphanumeric << 1)
	for starts, ends := visible&^joined, visible&^(joined>>1); starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
		start := bits.TrailingZeros64(starts) & (window - 1)
		length := bits.TrailingZeros64(ends) + 1 - start
		word := source[start : start+16]
		key := shortKey(unitext.Load8(word), unitext.Load8(word[8:]), length)
		if entry := &s.cache.entries[s.cache.home(key)]; entry.key == key && entry.count <= inlineIDs {
			ids = entry.appendInline(ids)
		} else {
			ids = s.cache.appendWord(ids, text[start:start+length])
		}
	}
	return ids, min(taken, len(text))
}

// scanWord takes one word, which may be empty, and the character that ends it.
func (s *bertScanner) scanWord(ids []int32, text string, start int) ([]int32, int) {
	for i := start; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		found := s.roles.Get(r)
		if found == unseen {
			found = s.learn(r)
		}
		if found == inWord {
			i += size
			continue
		}
		if start < i {
			ids = s.cache.appendWord(ids, text[start:i])
		}
		if found >= apartWithID {
			ids = append(ids, int32(found-apartWithID))
		} else if found == apart {
			ids = s.cache.appendWord(ids, text[i:i+size])
		}
		return ids, i + size
	}
	return s.cache.appendWord(ids, text[start:]), len(text)
}
