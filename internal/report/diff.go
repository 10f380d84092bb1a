package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// diffWords of each text are aligned, since the work can grow with their square.
	// A time limit would make the page depend on the machine.
	diffWords = 2000
	// These are in characters: what is kept at each end of a long stretch, and about the most that a side shows.
	contextLength = 110
	sideLength    = 900
)

// wordList is a text in words and signs, each with the space that follows it.
type wordList struct {
	text string
	// starts has a last entry for the end of the text.
	starts []int
}

func splitWords(text string) wordList {
	w := wordList{text: strings.Join(strings.Fields(text), " ")}
	for segments := words.FromString(w.text); segments.Next(); {
		if segments.Value() != " " {
			w.starts = append(w.starts, segments.Start())
		}
	}
	w.starts = append(w.starts, len(w.text))
	return w
}

func (w wordList) len() int                  { return len(w.starts) - 1 }
func (w wordList) slice(from, to int) string { return w.text[w.starts[from]:w.starts[to]] }
func (w wordList) word(i int) string         { return strings.TrimSuffix(w.slice(i, i+1), " ") }

// stretch is a number of words of each text, which are the same or else differ.
type stretch struct {
	words   [2]int
	differs bool
}

// Compare marks the words in which two texts differ, and leaves out the middle
// of long stretches. Spacing is no difference. The result's size is bounded,
// and the work is linear in the texts' length.
func Compare(a, b string) (spans [2][]Span) {
	texts := [2]wordList{splitWords(a), splitWords(b)}
	stretches := align(texts)
	var at, shown [2]int
	for i, s := range stretches {
		if max(shown[0], shown[1]) > sideLength {
			break
		}
		for side, text := range texts {
			part := text.slice(at[side], at[side]+s.words[side])
			// Of a shared opening or ending, only the end next to a difference matters.
			keepStart, keepEnd := s.differs || i > 0 || len(stretches) == 1, s.differs || i < len(stretches)-1
			for _, span := range abridge(part, s.differs, keepStart, keepEnd) {
				spans[side], shown[side] = append(spans[side], span), shown[side]+utf8.RuneCountInString(span.Text)
			}
			at[side] += s.words[side]
		}
	}
	for side, text := range texts {
		if at[side] < text.len() {
			spans[side] = append(spans[side], Span{Omitted: true})
		}
	}
	return spans
}

func abridge(text string, differs, keepStart, keepEnd bool) []Span {
	if text == "" {
		return nil
	} else if len(head(text, 3*contextLength)) == len(text) {
		return []Span{{Text: text, Differs: differs}}
	}
	// A cut moves to a space, if one is near.
	const near = 24
	spans := []Span{{Differs: differs, Omitted: true}}
	if start := head(text, contextLength); keepStart {
		if at := strings.LastIndexByte(start, ' '); at > len(start)-near {
			start = start[:at]
		}
		spans[0].Text = start
	}
	if end := tail(text, contextLength); keepEnd {
		if at := strings.IndexByte(end, ' '); at < near {
			end = end[at+1:]
		}
		spans = append(spans, Span{Text: end, Differs: differs})
	}
	return spans
}

// alignment is stretches that alternate between the same and differing.
type alignment []stretch

func (a *alignment) add(s stretch) {
	switch last := len(*a) - 1; {
	case s.words == [2]int{}:
	case last >= 0 && (*a)[last].differs == s.differs:
		(*a)[last].words[0] += s.words[0]
		(*a)[last].words[1] += s.words[1]
	default:
		*a = append(*a, s)
	}
}

// align covers both texts, or their start if they differ over too many words.
func align(texts [2]wordList) (result alignment) {
	a, b := texts[0], texts[1]
	opening, ending, shorter := 0, 0, min(a.len(), b.len())
	for opening < shorter && a.word(opening) == b.word(opening) {
		opening++
	}
	for opening+ending < shorter && a.word(a.len()-1-ending) == b.word(b.len()-1-ending) {
		ending++
	}
	result.add(stretch{words: [2]int{opening, opening}})

	var middles [2][]string
	for side, text := range texts {
		for i := opening; i < text.len()-ending; i++ {
			middles[side] = append(middles[side], text.word(i))
		}
	}
	before, after := stretch{differs: true}, stretch{differs: true}
	for side, long := range middles {
		if short := middles[1-side]; len(long) > diffWords && len(short) <= diffWords/2 {
			start := findWindow(long, short)
			before.words[side], after.words[side] = start, len(long)-start-diffWords
			middles[side] = long[start : start+diffWords]
		}
	}
	result.add(before)
	result.addDiff(middles)
	if max(len(middles[0]), len(middles[1])) <= diffWords {
		result.add(after)
		result.add(stretch{words: [2]int{ending, ending}})
	} else if last := len(result) - 1; result[last].differs && slices.ContainsFunc(result[:last], func(s stretch) bool { return s.differs }) {
		// The last difference may only be where the two were cut.
		result = result[:last]
	}
	return result
}

func (a *alignment) addDiff(texts [2][]string) {
	// The library compares runes, so each distinct word becomes one.
	codes := map[string]rune{}
	var coded [2][]rune
	for side, text := range texts {
		for _, word := range text[:min(len(text), diffWords)] {
			if codes[word] == 0 {
				codes[word] = rune(len(codes) + 1)
			}
			coded[side] = append(coded[side], codes[word])
		}
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0
	for _, diff := range differ.DiffMainRunes(coded[0], coded[1], false) {
		n := utf8.RuneCountInString(diff.Text)
		s := stretch{differs: diff.Type != diffmatchpatch.DiffEqual}
		if diff.Type != diffmatchpatch.DiffInsert {
			s.words[0] = n
		}
		if diff.Type != diffmatchpatch.DiffDelete {
			s.words[1] = n
		}
		a.add(s)
	}
}

// findWindow returns the start of the diffWords of long that hold the most of short's runs of three words.
func findWindow(long, short []string) (best int) {
	runs := map[[3]string]int{}
	for i := range len(short) - 2 {
		runs[[3]string(short[i:])] = 1
	}
	gain, most := 0, 0
	for start := 1; start+diffWords <= len(long); start++ {
		if gain += runs[[3]string(long[start+diffWords-3:])] - runs[[3]string(long[start-1:])]; gain > most {
			best, most = start, gain
		}
	}
	return best
}
