package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lodepipe/internal/unitext"
)

// spec is the content of a tokenizer.json. Other kinds of file are translated into one.
type spec struct {
	AddedTokens   []addedToken       `json:"added_tokens"`
	Normalizer    *normalizerSpec    `json:"normalizer"`
	PreTokenizer  *preTokenizerSpec  `json:"pre_tokenizer"`
	Model         modelSpec          `json:"model"`
	PostProcessor *postProcessorSpec `json:"post_processor"`
}

type modelSpec struct {
	Type   string     `json:"type"`
	Vocab  vocabulary `json:"vocab"`
	Merges *present   `json:"merges"`

	UnkToken                *string `json:"unk_token"`
	ContinuingSubwordPrefix *string `json:"continuing_subword_prefix"`
	MaxInputCharsPerWord    *int    `json:"max_input_chars_per_word"`
}

// present stands for a value that is not read.
type present struct{}

func (*present) UnmarshalJSON([]byte) error { return nil }

// vocabulary is an object from piece to id, except in Unigram, which lists pieces with scores.
type vocabulary struct {
	ids    map[string]int32
	scored bool
}

func (v *vocabulary) UnmarshalJSON(data []byte) error {
	if v.scored = data[0] == '['; v.scored {
		return nil
	}
	return json.Unmarshal(data, &v.ids)
}

// kind names the model, which old files leave to be told from its fields.
func (s modelSpec) kind() string {
	switch {
	case s.Type != "":
		return s.Type
	case s.Merges != nil:
		return "BPE"
	case s.Vocab.scored:
		return "Unigram"
	case s.MaxInputCharsPerWord != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

func (s modelSpec) build() (model, error) {
	if s.Vocab.ids == nil && !s.Vocab.scored {
		return nil, errors.New("this is not a tokenizer: it has no model.vocab")
	}
	if s.kind() != "WordPiece" {
		return nil, unsupported("model", s.kind())
	}
	return newWordPiece(s, s.Vocab.ids)
}

func (s *spec) build() (t *Tokenizer, err error) {
	t = new(Tokenizer)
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
	ids := slices.AppendSeq(slices.Concat(t.template.before, t.template.after), maps.Values(s.Model.Vocab.ids))
	var raw, normalized []addedToken
	for _, token := range s.numberAdded() {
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
	next := int32(len(s.Model.Vocab.ids))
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
		id, known := s.Model.Vocab.ids[token.Content]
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
