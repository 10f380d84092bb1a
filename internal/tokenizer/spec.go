package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"lodepipe/internal/unitext"
)

// spec is the content of a tokenizer.json. Other kinds of file are translated into one.
type spec struct {
	AddedTokens   []addedToken       `json:"added_tokens"`
	Normalizer    *normalizerSpec    `json:"normalizer"`
	PreTokenizer  *preTokenizerSpec  `json:"pre_tokenizer"`
	Model         modelSpec          `json:"model"`
	PostProcessor *postProcessorSpec `json:"post_processor"`
	Decoder       *decoderSpec       `json:"decoder"`
}

type modelSpec struct {
	Type   string     `json:"type"`
	Vocab  vocabulary `json:"vocab"`
	Merges merges     `json:"merges"`

	UnkToken                *string `json:"unk_token"`
	ContinuingSubwordPrefix *string `json:"continuing_subword_prefix"`
	MaxInputCharsPerWord    *int    `json:"max_input_chars_per_word"`
	bpeSpec
	UnkID        *int32 `json:"unk_id"`
	ByteFallback bool   `json:"byte_fallback"`

	// sentencePiece is set for a .model file.
	sentencePiece *sentencePiece
	// byteLevel says that the last pre-tokenizer is ByteLevel; see rawBytesModel.
	byteLevel bool
}

// kind names the model, which old files leave to be told from its fields.
func (s modelSpec) kind() string {
	switch {
	case s.Type != "":
		return s.Type
	case s.Merges != nil:
		return "BPE"
	case s.Vocab.listed != nil:
		return "Unigram"
	case s.MaxInputCharsPerWord != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

func (s modelSpec) build() (model, error) {
	if s.Vocab.ids == nil && s.Vocab.listed == nil {
		return nil, errors.New("this is not a tokenizer: it has no model.vocab")
	}
	if s.sentencePiece != nil {
		return s.sentencePiece, nil
	}
	if s.kind() == "Unigram" {
		return newUnigram(s)
	}
	switch s.kind() {
	case "WordPiece":
		return newWordPiece(s, s.Vocab.ids)
	case "BPE":
		return newBPE(s)
	}
	return nil, unsupported("model", s.kind())
}

func (s *spec) build() (t *Tokenizer, err error) {
	t = &Tokenizer{decoder: s.Decoder, special: make(map[int32]bool)}
	s.Model.byteLevel = s.PreTokenizer.endsInByteLevel()
	if t.model, err = s.Model.build(); err != nil {
		return nil, err
	}
	if t.normalizers, err = s.Normalizer.build(); err != nil {
		return nil, err
	}
	if t.preTokenizers, err = s.PreTokenizer.build(); err != nil {
		return nil, err
	}
	if t.template, err = s.PostProcessor.build(); err != nil {
		return nil, err
	}
	ids := append(slices.Concat(t.template.before, t.template.after), 0)
	for _, id := range s.Model.Vocab.all {
		ids = append(ids, id)
	}
	added := s.numberAdded()
	t.entries = sync.OnceValue(func() []Entry { return s.Model.entries(added) })
	var raw, normalized []addedToken
	for _, token := range added {
		t.special[token.ID] = token.Special
		ids = append(ids, token.ID)
		if !token.Normalized {
			raw = append(raw, token)
			continue
		}
		content := strings.Clone(new(unitext.Scratch).Apply(t.normalizers, token.Content))
		if content == "" {
			return nil, fmt.Errorf("nothing is left of the added token %q once it is normalized", token.Content)
		}
		token.Content = content
		normalized = append(normalized, token)
	}
	if lowest, highest := slices.Min(ids), slices.Max(ids); lowest < 0 || highest > maxID {
		return nil, fmt.Errorf("its ids run from %d to %d, but must lie between 0 and %d", lowest, highest, maxID)
	}
	t.size = int(slices.Max(ids)) + 1
	t.rawAdded, t.normalizedAdded = newAddedTokens(raw), newAddedTokens(normalized)
	if s.isBert() && withinBertWords(normalized) {
		t.newScanner = newBertScanner
	}
	return t, nil
}

const maxID = 1 << 30

// numberAdded gives the added tokens their ids. Like the reference, it ignores
// those in the file: a token has its id in the vocabulary, or else the next one.
func (s *spec) numberAdded() (tokens []addedToken) {
	next, ids := int32(s.Model.Vocab.size()), s.Model.Vocab.ids
	if ids == nil {
		ids = make(map[string]int32)
		wanted := newAddedTokens(slices.DeleteFunc(slices.Clone(s.AddedTokens), func(t addedToken) bool { return t.Content == "" }))
		for piece, id := range s.Model.Vocab.all {
			if _, length := wanted.patterns.longest(trieRoot, piece); length == len(piece) {
				ids[piece] = id
			}
		}
	}
	seen := make(map[string]int)
	for _, token := range s.AddedTokens {
		if token.Content == "" {
			continue
		}
		if i, repeated := seen[token.Content]; repeated {
			token.ID = tokens[i].ID
			tokens[i] = token
			continue
		}
		id, known := ids[token.Content]
		if !known {
			id = next
		}
		token.ID, next = id, max(next, id+1)
		seen[token.Content] = len(tokens)
		tokens = append(tokens, token)
	}
	return tokens
}

// buildAll flattens a Sequence.
func buildAll[Spec, Part any](specs []Spec, build func(*Spec) ([]Part, error)) (all []Part, _ error) {
	for i := range specs {
		parts, err := build(&specs[i])
		if err != nil {
			return nil, err
		}
		all = append(all, parts...)
	}
	return all, nil
}

func unsupported(component, name string) error {
	return fmt.Errorf("the %s %q is not supported", component, name)
}
