package chunker

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// rank is a kind of boundary. The strongest comes first.
type rank int

const (
	paragraph    rank = iota // a blank line
	lastSentence             // a sentence that ends its line
	sentence
	pause // a line break, or a full stop that may not end a sentence
	word
	punctuation
	grapheme
	codePoint
	ranks
)

// boundaries lists the places of a rank, strictly between from and to, where a
// chunk may end. None follows whitespace. The ranks up to pause are found
// together, so paragraph must be asked for before the others.
func (c *Chunker) boundaries(r rank, from, to int) []int {
	if r == paragraph {
		c.findBreaks(from, to)
	}
	if r <= pause {
		return c.cuts[r]
	}
	cuts, window := c.cuts[r][:0], c.text[from:to]
	if r == grapheme {
		for clusters := graphemes.FromString(window); clusters.Next() && clusters.End() < len(window); {
			if last, _ := utf8.DecodeLastRuneInString(clusters.Value()); !unicode.IsSpace(last) {
				cuts = append(cuts, from+clusters.End())
			}
		}
	} else {
		previous := ' '
		for i, next := range window {
			if (r != word || unicode.IsSpace(next)) && !unicode.IsSpace(previous) && (r != punctuation || endsPhrase(previous, next)) {
				cuts = append(cuts, from+i)
			}
			previous = next
		}
	}
	c.cuts[r] = cuts
	return cuts
}

func endsPhrase(previous, next rune) bool {
	return unicode.In(previous, unicode.Po, unicode.Pd, unicode.Pe) && previous != '\'' && unicode.IsLetter(next)
}

// mayBreak marks the first bytes of line breaks and sentence terminators.
var mayBreak = func() (marks [256]bool) {
	// Past ASCII: U+0085, then from Greek to Arabic and N'Ko, then all longer characters.
	for b := range marks {
		marks[b] = b < utf8.RuneSelf && (lineBreaks(rune(b)) > 0 || isTerminator(rune(b))) || b == 0xC2 || b == 0xCD || b >= 0xD6
	}
	return marks
}()

// terminators is Sentence_Terminal in the basic plane, with the ellipsis, the Greek question mark and the Tibetan shad.
var terminators = func() (bits [1 << 16 / 8]byte) {
	set := func(r rune) { bits[r/8] |= 1 << (r % 8) }
	for _, span := range unicode.Sentence_Terminal.R16 {
		for r := rune(span.Lo); r <= rune(span.Hi); r += rune(span.Stride) {
			set(r)
		}
	}
	for _, r := range "…\u037E\u0F0D" {
		set(r)
	}
	return bits
}()

func isTerminator(r rune) bool {
	if r >= 1<<16 {
		return unicode.Is(unicode.Sentence_Terminal, r)
	}
	return terminators[r/8]&(1<<(r%8)) != 0
}

// lineBreaks is how many line breaks a character stands for.
func lineBreaks(r rune) int {
	switch r {
	case '\n', '\r', '\v', 0x85, 0x2028:
		return 1
	case '\f', 0x2029:
		return 2
	}
	return 0
}

func (c *Chunker) findBreaks(from, to int) {
	for r := range word {
		c.cuts[r] = c.cuts[r][:0]
	}
	text := c.text[:to]
	for i := from; i < len(text); {
		if !mayBreak[text[i]] {
			i++
			continue
		}
		mark, size := utf8.DecodeRuneInString(text[i:])
		var end int
		switch {
		case isTerminator(mark):
			end = len(text) - len(strings.TrimLeftFunc(text[i:], closesSentence))
		case lineBreaks(mark) > 0:
			end = from + len(strings.TrimRightFunc(text[from:i], unicode.IsSpace))
		default:
			i += size
			continue
		}
		next := skipSpace(c.text, end)
		if r := rankBreak(text[:i], mark, c.text[end:next], c.text[next:]); r <= pause && from < end && end < to {
			c.cuts[r] = append(c.cuts[r], end)
		}
		i = next
	}
}

func closesSentence(r rune) bool {
	return isTerminator(r) || r == '"' || r == '\'' || r != ' ' && unicode.In(r, unicode.Pe, unicode.Pf)
}

// rankBreak ranks the gap that follows a terminator or holds a line break.
func rankBreak(before string, mark rune, gap, after string) rank {
	lines := -strings.Count(gap, "\r\n")
	for _, r := range gap {
		lines += lineBreaks(r)
	}
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case lines > 1:
		return paragraph
	case !isTerminator(mark):
		return pause
	case gap == "" && (mark < utf8.RuneSelf || mark == '…' || mark == '．' && unicode.IsDigit(next) || unicode.IsMark(next)):
		return ranks // as in 3.14 or a URL
	case (mark == '.' || mark == '…') && (unicode.IsLower(next) || endsAbbreviation(before)):
		return pause
	case lines == 1:
		return lastSentence
	}
	return sentence
}

var abbreviations = []string{"Mr", "Mrs", "Ms", "Dr", "Prof", "St", "No", "Fig", "vs"}

func endsAbbreviation(text string) bool {
	last := text[len(strings.TrimRightFunc(text, unicode.IsLetter)):]
	return len(last) == 1 || slices.Contains(abbreviations, last)
}

func isUnspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

func skipSpace(text string, i int) int {
	return len(text) - len(strings.TrimLeftFunc(text[i:], unicode.IsSpace))
}

// wordEnd moves i on to a character's start, and to the end of its word if
// that is near, since part of a word can have more tokens than all of it.
func wordEnd(text string, i int) int {
	if i+longWord >= len(text) {
		return len(text)
	}
	if gap := strings.IndexAny(text[i:i+longWord], " \n"); gap >= 0 {
		return i + gap
	}
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return i
}
