package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// bertClasses are the classes of `transformers` that tokenize as BERT does.
var bertClasses = []string{"", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "MobileBertTokenizer"}

// bertSettings is the part of tokenizer_config.json that makes the normalizer.
type bertSettings struct {
	Class        string `json:"tokenizer_class"`
	Lowercase    *bool  `json:"do_lower_case"`
	StripAccents *bool  `json:"strip_accents"`
	Chinese      *bool  `json:"tokenize_chinese_chars"`
}

func (s bertSettings) class() string { return strings.TrimSuffix(s.Class, "Fast") }

func (s bertSettings) normalizer() *normalizerSpec {
	return &normalizerSpec{
		Type: "BertNormalizer", CleanText: true, StripAccents: s.StripAccents,
		HandleChineseChars: s.Chinese == nil || *s.Chinese, Lowercase: s.Lowercase == nil || *s.Lowercase,
	}
}

func (l loader) overrideNormalizer(folder string, s *spec) error {
	var settings bertSettings
	if err := l.readOptionalJSON(folder, "tokenizer_config.json", &settings); err != nil {
		return err
	}
	if slices.Contains(bertClasses, settings.class()) || settings.class() == "MPNetTokenizer" {
		s.Normalizer = settings.normalizer()
	}
	return nil
}

// bertConfig is what tokenizer_config.json and special_tokens_map.json say about a vocab.txt.
type bertConfig struct {
	bertSettings
	Unk        configToken          `json:"unk_token"`
	Cls        configToken          `json:"cls_token"`
	Sep        configToken          `json:"sep_token"`
	Pad        configToken          `json:"pad_token"`
	Mask       configToken          `json:"mask_token"`
	Additional []configToken        `json:"additional_special_tokens"`
	Added      map[int32]addedToken `json:"added_tokens_decoder"`
}

// special lists the special tokens. The first three must be in the vocabulary.
func (c *bertConfig) special() []configToken {
	return append([]configToken{c.Unk, c.Cls, c.Sep, c.Pad, c.Mask}, c.Additional...)
}

// configToken is written as its content alone, or with its flags.
type configToken struct{ addedToken }

func (t *configToken) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Content)
	}
	return json.Unmarshal(data, &t.addedToken)
}

// readBert builds the pipeline that `transformers` builds around a vocab.txt.
func (l loader) readBert(path string, options Options) (*spec, error) {
	text, err := l.readText(path)
	if err != nil {
		return nil, err
	}
	ids, next := make(map[string]int32), int32(0)
	for line := range strings.Lines(string(text)) {
		ids[strings.TrimRightFunc(line, unicode.IsSpace)] = next
		next++
	}
	config, err := l.readBertConfig(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	special := config.special()
	for _, token := range special[:3] {
		if _, ok := ids[token.Content]; !ok {
			return nil, fmt.Errorf("%s is not a BERT vocabulary: no line is %s", path, token.Content)
		}
	}
	config.Lowercase = cmp.Or(options.Lowercase, config.Lowercase)
	if config.Lowercase == nil && hasCapitals(ids) {
		return nil, fmt.Errorf("%s has capital letters, and no tokenizer_config.json says whether to keep them; set `lowercase`", path)
	}
	fmt.Fprint(l.digest, config.normalizer().Lowercase)
	s := &spec{
		Normalizer:   config.normalizer(),
		PreTokenizer: &preTokenizerSpec{Type: "BertPreTokenizer"},
		Model: modelSpec{
			Vocab: vocabulary{ids: ids}, UnkToken: &config.Unk.Content,
			ContinuingSubwordPrefix: new("##"), MaxInputCharsPerWord: new(100),
		},
		PostProcessor: &postProcessorSpec{
			Type: "BertProcessing",
			Cls:  namedID{config.Cls.Content, ids[config.Cls.Content]}, Sep: namedID{config.Sep.Content, ids[config.Sep.Content]},
		},
	}
	for _, id := range slices.Sorted(maps.Keys(config.Added)) {
		s.AddedTokens = append(s.AddedTokens, config.Added[id])
	}
	for _, token := range special {
		if !slices.ContainsFunc(s.AddedTokens, func(added addedToken) bool { return added.Content == token.Content }) {
			s.AddedTokens = append(s.AddedTokens, token.addedToken)
		}
	}
	return s, nil
}

func (l loader) readBertConfig(folder string) (*bertConfig, error) {
	c := new(bertConfig)
	c.Unk.Content, c.Cls.Content, c.Sep.Content, c.Pad.Content, c.Mask.Content = "[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"
	if err := l.readOptionalJSON(folder, "tokenizer_config.json", c); err != nil {
		return nil, err
	}
	if !slices.Contains(bertClasses, c.class()) {
		return nil, fmt.Errorf("%s: %w with a vocab.txt; use a tokenizer.json", folder, unsupported("tokenizer_class", c.Class))
	}
	if c.Added != nil { // It supersedes the two older files.
		return c, nil
	}
	var added map[string]int32
	if err := errors.Join(l.readOptionalJSON(folder, "special_tokens_map.json", c), l.readOptionalJSON(folder, "added_tokens.json", &added)); err != nil {
		return nil, err
	}
	c.Added = make(map[int32]addedToken)
	special := c.special()
	for content, id := range added {
		isSpecial := slices.ContainsFunc(special, func(token configToken) bool { return token.Content == content })
		c.Added[id] = addedToken{Content: content, Normalized: !isSpecial}
	}
	return c, nil
}

// hasCapitals looks past bracketed names such as [CLS], which uncased vocabularies have too.
func hasCapitals(ids map[string]int32) bool {
	for piece := range ids {
		if piece != "" && 'A' <= piece[0] && piece[0] <= 'Z' {
			return true
		}
	}
	return false
}
