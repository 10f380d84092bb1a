// Package tokenizer turns text into the ids that Hugging Face's `tokenizers`
// gives, and refuses by name whatever it does not reproduce.
//
// The general path defines the result: added tokens are cut out, and what lies
// between them goes through the normalizers, the pre-tokenizers and the model.
// A well-known pipeline also has a scanner, which only knows where raw text can
// be cut without changing the ids. It looks each cut up in the worker's cache,
// and leaves the new ones to the general path.
//
// The padding and truncation that a tokenizer.json may hold are not applied.
// oracles/unicode_tables.py generates tables.json.
package tokenizer

import (
	"math"
	"slices"

	"lodepipe/internal/unitext"
)

// Tokenizer is a loaded pipeline. It never changes, so all workers share one.
type Tokenizer struct {
	// Each added token is looked for either before or after normalization.
	rawAdded, normalizedAdded addedTokens
	normalizers               []unitext.Step
	preTokenizers             []preTokenizer
	model                     model
	template                  template
	// newScanner is nil unless the pipeline is a well-known one.
	newScanner func(*Encoder) scanner
	size       int
	digest     string
	entries    func() []Entry
	special    map[int32]bool
}

// scanner appends the ids of text that has no raw added token. It may stop
// once there are more than limit ids.
type scanner func(ids []int32, text string, limit int) []int32

// Digest changes whenever the ids may.
func (t *Tokenizer) Digest() string { return t.digest }

// SpecialTokens is how many ids AddSpecialTokens adds to a text.
func (t *Tokenizer) SpecialTokens() int { return len(t.template.before) + len(t.template.after) }

// Size is one more than the highest id.
func (t *Tokenizer) Size() int { return t.size }

// Settings say how to encode a text.
type Settings struct {
	AddSpecialTokens bool
	// MaxLength, unless zero, bounds the ids, special tokens included. It must exceed SpecialTokens.
	MaxLength int
}

// Encoder is one worker's scratch space and word cache.
type Encoder struct {
	t          *Tokenizer
	scan       scanner
	model      wordEncoder
	normalized unitext.Scratch
	words      [2][]string
}

// NewEncoder returns an encoder for one goroutine at a time. It gets faster as
// its cache fills, so keep it for as long as there is text.
func (t *Tokenizer) NewEncoder() *Encoder {
	e := &Encoder{t: t, model: t.model.newWorker()}
	if e.scan = e.appendGeneral; t.newScanner != nil {
		e.scan = t.newScanner(e)
	}
	return e
}

// Append appends the ids of text, and reports whether MaxLength cut any off.
// Like append, it may write anywhere in the spare capacity of ids.
func (e *Encoder) Append(ids []int32, text string, settings Settings) (_ []int32, truncated bool) {
	var around template
	if settings.AddSpecialTokens {
		around = e.t.template
	}
	limit := math.MaxInt
	if settings.MaxLength > 0 {
		limit = len(ids) + max(min(settings.MaxLength, math.MaxInt32)-len(around.after), len(around.before))
	}
	ids = e.t.rawAdded.split(append(ids, around.before...), text, limit, e.scan)
	if truncated = len(ids) > limit; truncated {
		ids = ids[:limit]
	}
	return append(ids, around.after...), truncated
}

// appendGeneral is the scanner that serves any pipeline.
func (e *Encoder) appendGeneral(ids []int32, text string, limit int) []int32 {
	text = e.normalized.Apply(e.t.normalizers, text)
	return e.t.normalizedAdded.split(ids, text, limit, e.appendNormalized)
}

func (e *Encoder) appendNormalized(ids []int32, text string, limit int) []int32 {
	for _, word := range e.preTokenize(text) {
		if ids = e.model.appendWord(ids, word); len(ids) > limit {
			break
		}
	}
	return ids
}

// preTokenize returns the words of normalized text. They last until the next call.
func (e *Encoder) preTokenize(text string) []string {
	words, spare := append(e.words[0][:0], text), e.words[1]
	for _, split := range e.t.preTokenizers {
		spare = slices.Grow(spare[:0], len(words))
		for _, word := range words {
			spare = split(spare, word)
		}
		words, spare = spare, words
	}
	e.words = [2][]string{words, spare}
	return words
}
