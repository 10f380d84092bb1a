package tokenizer

import "unicode"

// preTokenizer appends the words of text, none of them empty.
type preTokenizer func(words []string, text string) []string

type preTokenizerSpec struct {
	Type          string             `json:"type"`
	PreTokenizers []preTokenizerSpec `json:"pretokenizers"`
}

func (s *preTokenizerSpec) build() ([]preTokenizer, error) {
	if s == nil {
		return nil, nil
	}
	switch u := loadUnicode(); s.Type {
	case "Sequence":
		return buildAll(s.PreTokenizers, (*preTokenizerSpec).build)
	case "BertPreTokenizer":
		return []preTokenizer{u.splitRuns(punctuationClass, true)}, nil
	case "Whitespace":
		return []preTokenizer{u.splitRuns(wordClass, false)}, nil
	case "WhitespaceSplit":
		return []preTokenizer{u.splitRuns(0, false)}, nil
	}
	return nil, unsupported("pre-tokenizer", s.Type)
}

// splitRuns drops whitespace, and cuts where the text enters or leaves a class.
// With isolate, it also cuts between characters of the class.
func (u *unicodeTables) splitRuns(c class, isolate bool) preTokenizer {
	return func(words []string, text string) []string {
		start, wasInside := -1, false
		for i, r := range text {
			space, inside := unicode.IsSpace(r), u.is(r, c)
			if start >= 0 && (space || inside != wasInside || inside && isolate) {
				words, start = append(words, text[start:i]), -1
			}
			if start < 0 && !space {
				start = i
			}
			wasInside = inside
		}
		if start >= 0 {
			words = append(words, text[start:])
		}
		return words
	}
}

func (s *preTokenizerSpec) endsInByteLevel() bool {
	if s != nil && s.Type == "Sequence" && len(s.PreTokenizers) > 0 {
		return s.PreTokenizers[len(s.PreTokenizers)-1].endsInByteLevel()
	}
	return s != nil && s.Type == "ByteLevel"
}
