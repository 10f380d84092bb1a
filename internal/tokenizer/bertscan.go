package tokenizer

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
	// ascii has inWord for the other bytes.
	ascii [256]role
	roles unitext.Table[role]
}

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
	for b := range s.ascii {
		if s.ascii[b] = inWord; b < utf8.RuneSelf {
			s.ascii[b] = s.learn(rune(b))
		}
	}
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
		if text[i] < utf8.RuneSelf {
			if ids, i = s.scanKnown(ids, text, i, limit); i == len(text) {
				break
			}
		}
		ids, i = s.scanWord(ids, text, i)
	}
	return ids
}

// scanKnown goes on for as long as it meets ASCII punctuation, whitespace, and
// short ASCII words that the cache has in their first slot.
func (s *bertScanner) scanKnown(ids []int32, text string, i, limit int) ([]int32, int) {
	n, room := len(ids), ids[:cap(ids)]
	for limit = min(limit, len(room)-inlineIDs); i < len(text) && n <= limit; {
		var low, high uint64
		if rest := text[i:]; len(rest) >= 16 {
			low, high = unitext.Load8(rest), unitext.Load8(rest[8:])
		} else {
			low, high = loadPadded(text, i), loadPadded(text, i+8)
		}
		length := alphanumerics(low)
		if length == 8 {
			length += alphanumerics(high)
		}
		next := separator
		if i+length < len(text) {
			next = s.ascii[text[i+length]]
		}
		if next < separator || length > inlineBytes {
			break
		}
		if length > 0 {
			key := shortKey(low, high, length)
			entry := &s.cache.entries[s.cache.home(key)]
			if entry.key != key || entry.count > inlineIDs {
				break
			}
			*(*[inlineIDs]int32)(room[n:]) = entry.ids
			n += int(entry.count)
		}
		if i += length; n == len(room) {
			break
		}
		// The character after the word is written without a branch, and kept unless it is a separator.
		room[n] = int32(next - apartWithID)
		n += int(uint32(separator-next) >> 31)
		i++
	}
	return room[:n], min(i, len(text))
}

// alphanumerics counts the ASCII letters and digits that eight bytes start with.
func alphanumerics(word uint64) int {
	found := unitext.Between(word|0x20*unitext.LowBits, 'a', 'z') | unitext.Between(word, '0', '9')
	return bits.TrailingZeros64(found^unitext.HighBits) >> 3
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
