package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// addedToken is matched as text, ahead of the pre-tokenizers. Whether it is
// special has no bearing on ids.
type addedToken struct {
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LStrip     bool   `json:"lstrip"`
	RStrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
	Special    bool   `json:"special"`
	ID         int32  `json:"id"`
}

// addedTokens finds leftmost, longest matches. The zero value finds none.
type addedTokens struct {
	tokens   []addedToken
	patterns *trie
	// firsts holds each byte that a pattern starts with, and starts marks them.
	firsts []byte
	starts [256]bool
}

func newAddedTokens(tokens []addedToken) addedTokens {
	a := addedTokens{tokens: tokens}
	patterns := make(map[string]int32)
	for i, token := range tokens {
		if _, taken := patterns[token.Content]; taken {
			continue
		}
		patterns[token.Content] = int32(i)
		if first := token.Content[0]; !a.starts[first] {
			a.starts[first], a.firsts = true, append(a.firsts, first)
		}
	}
	a.patterns = newTrie(patterns)
	return a
}

// split appends the ids of the added tokens in text, and has between append those of the rest.
func (a *addedTokens) split(ids []int32, text string, limit int, between scanner) []int32 {
	done := 0
	for at := a.candidate(text, 0); at < len(text) && len(ids) <= limit; at = a.candidate(text, at) {
		index, length := a.patterns.longest(trieRoot, text[at:])
		start, end := at, at+length
		at += max(length, 1)
		if length == 0 {
			continue
		}
		token := &a.tokens[index]
		if token.SingleWord && touchesWord(text[:start], text[end:]) {
			continue
		}
		if token.LStrip && done < start {
			start = done + len(strings.TrimRightFunc(text[done:start], unicode.IsSpace))
		}
		if token.RStrip {
			end = len(text) - len(strings.TrimLeftFunc(text[end:], unicode.IsSpace))
		}
		if done < start {
			ids = between(ids, text[done:start], limit)
		}
		ids, done = append(ids, token.ID), end
	}
	if done < len(text) && len(ids) <= limit {
		ids = between(ids, text[done:], limit)
	}
	return ids
}

// candidate returns the first place from i on where a token may start, or the end of text.
func (a *addedTokens) candidate(text string, i int) int {
	switch len(a.firsts) {
	case 0:
		return len(text)
	case 1:
		if found := strings.IndexByte(text[i:], a.firsts[0]); found >= 0 {
			return i + found
		}
		return len(text)
	}
	for i < len(text) && !a.starts[text[i]] {
		i++
	}
	return i
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	u := loadUnicode()
	return u.is(last, wordClass) || u.is(first, wordClass)
}
