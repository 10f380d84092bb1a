// Package tokenizer turns text into the ids that Hugging Face's `tokenizers` gives.
package tokenizer

import "errors"

// Files are the files of a model folder that Load may read.
var Files = []string{"tokenizer.json", "vocab.txt", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"}

// Options supply what a bare vocabulary does not say.
type Options struct {
	// Lowercase says whether a vocab.txt is uncased. Nil leaves it to tokenizer_config.json.
	Lowercase *bool
}

// Tokenizer is a loaded pipeline. It never changes, so all workers share one.
type Tokenizer struct{ digest string }

// Load reads a model folder, a tokenizer.json or a vocab.txt.
func Load(path string, options Options) (*Tokenizer, error) { return nil, errors.ErrUnsupported }

// Digest changes whenever the ids may.
func (t *Tokenizer) Digest() string { return t.digest }

// SpecialTokens is how many ids AddSpecialTokens adds to a text.
func (t *Tokenizer) SpecialTokens() int { return 0 }

// Size is one more than the highest id.
func (t *Tokenizer) Size() int { return 0 }

// Settings say how to encode a text.
type Settings struct {
	AddSpecialTokens bool
	// MaxLength, unless zero, bounds the ids, special tokens included. It must exceed SpecialTokens.
	MaxLength int
}

// Encoder is one worker's scratch space and word cache.
type Encoder struct{}

// NewEncoder returns an encoder for one goroutine at a time.
func (t *Tokenizer) NewEncoder() *Encoder { return &Encoder{} }

// Append appends the ids of text, and reports whether MaxLength cut any off.
func (e *Encoder) Append(ids []int32, text string, settings Settings) (_ []int32, truncated bool) {
	return ids, false
}
