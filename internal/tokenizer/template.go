package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
)

// template is the special tokens that a post-processor puts around one text.
type template struct{ before, after []int32 }

type postProcessorSpec struct {
	Type string `json:"type"`

	Cls namedID `json:"cls"`
	Sep namedID `json:"sep"`

	Single []struct {
		SpecialToken *struct{ ID string }
	} `json:"single"`
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
}

// namedID is written ["[CLS]", 101].
type namedID struct{ ids []int32 }

func (n *namedID) UnmarshalJSON(data []byte) error {
	n.ids = []int32{-1}
	return json.Unmarshal(data, &[]any{new(string), &n.ids[0]})
}

func (s *postProcessorSpec) build() (template, error) {
	if s == nil {
		return template{}, nil
	}
	switch s.Type {
	case "BertProcessing", "RobertaProcessing":
		if s.Cls.ids == nil || s.Sep.ids == nil {
			return template{}, fmt.Errorf("the post-processor %s needs cls and sep", s.Type)
		}
		return template{s.Cls.ids, s.Sep.ids}, nil
	case "TemplateProcessing":
		return s.buildSingle()
	}
	return template{}, unsupported("post-processor", s.Type)
}

func (s *postProcessorSpec) buildSingle() (t template, _ error) {
	side, texts := &t.before, 0
	for _, piece := range s.Single {
		if piece.SpecialToken == nil {
			side, texts = &t.after, texts+1
			continue
		}
		token, ok := s.SpecialTokens[piece.SpecialToken.ID]
		if !ok {
			return t, fmt.Errorf("the template uses %q, which is not among its special_tokens", piece.SpecialToken.ID)
		}
		*side = append(*side, token.IDs...)
	}
	if texts != 1 {
		return t, errors.New("a template that does not hold the text exactly once is not supported")
	}
	return t, nil
}
