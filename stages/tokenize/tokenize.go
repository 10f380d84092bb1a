// Package tokenize is the stage that turns text into a model's token ids.
package tokenize

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/hub"
	"lodepipe/internal/tokenizer"
	"lodepipe/stages"
)

// Kind describes the stage.
var Kind = stages.Kind{
	Name:    "tokenize",
	Summary: "Turns text into the token ids that Hugging Face's `tokenizers` gives.",
	Details: "It reads WordPiece tokenizers, such as BERT's and MPNet's, from a `tokenizer.json` or a `vocab.txt`. " +
		"Any other model or component is refused by name. Padding and truncation saved in a `tokenizer.json` are not applied. " +
		"The name of a special token inside a text, such as `[SEP]`, becomes that token. " +
		"The stage counts `tokens`, and the rows that `max_length` cut as `truncated`.",
	Example: "tokenize: {column: text, tokenizer: google-bert/bert-base-uncased, max_length: 512}",
	New:     func() stages.Stage { return &Options{Column: "text", AddSpecialTokens: true} },
}

// Options are the stage's options.
type Options struct {
	Column           string `yaml:"column" doc:"The text column."`
	Output           string `yaml:"output" doc:"The column for the lists of ids. Without it, input_ids."`
	Tokenizer        string `yaml:"tokenizer" required:"true" doc:"A hub name, a model folder, a tokenizer.json or a vocab.txt."`
	Revision         string `yaml:"revision" doc:"The branch, tag or commit of a hub model."`
	AddSpecialTokens bool   `yaml:"add_special_tokens" doc:"Put the model's special tokens, such as [CLS] and [SEP], around each text."`
	MaxLength        *int   `yaml:"max_length" min:"1" doc:"Cut each text to this many ids, special tokens included."`
	Lowercase        *bool  `yaml:"lowercase" doc:"Whether a vocab.txt is uncased. Without it, the tokenizer_config.json beside it decides."`
}

// Plan implements stages.Stage.
func (o *Options) Plan(ctx context.Context, p *stages.Planner) {
	input, _ := p.Column(p.Input, "column", o.Column, stages.Text)
	m := &mapper{
		input:    input.Name,
		output:   arrow.Field{Name: p.OutputName(o.Output, "input_ids"), Type: arrow.ListOf(arrow.PrimitiveTypes.Int32), Nullable: true},
		settings: tokenizer.Settings{AddSpecialTokens: o.AddSpecialTokens},
		encoders: make([]*tokenizer.Encoder, p.Pool.Size()),
	}
	p.Counts = append(p.Counts, "tokens", "truncated")
	p.Give("", p.Add(stages.Step{
		Name:    "tokenize",
		Inputs:  []stages.Input{{Table: p.Input, Reads: []string{input.Name}}},
		Outputs: []stages.Output{{Schema: columnar.WithFields(p.Input.Schema, m.output), Passes: true}},
		Open:    stages.Map(m.apply),
	})[0])

	var err error
	if m.tokenizer, err = o.load(ctx, p.Log); err != nil {
		p.Problemf("tokenizer", "%v", err)
		return
	}
	p.Digests = append(p.Digests, m.tokenizer.Digest())
	if o.MaxLength != nil {
		m.settings.MaxLength = *o.MaxLength
		if special := m.tokenizer.SpecialTokens(); o.AddSpecialTokens && *o.MaxLength <= special {
			p.Problemf("max_length", "%d leaves no room for text beside the %d special tokens", *o.MaxLength, special)
		}
	}
}

func (o *Options) load(ctx context.Context, log func(string)) (*tokenizer.Tokenizer, error) {
	options := tokenizer.Options{Lowercase: o.Lowercase}
	info, err := os.Stat(o.Tokenizer)
	// A mistyped file name is not sent to the hub.
	if err == nil && !info.IsDir() || err != nil && slices.Contains([]string{".json", ".txt"}, filepath.Ext(o.Tokenizer)) {
		if o.Revision != "" {
			return nil, fmt.Errorf("%s is a file, so it has no `revision`", o.Tokenizer)
		}
		return tokenizer.Load(o.Tokenizer, options)
	}
	repo, err := hub.Open(ctx, o.Tokenizer, o.Revision, log)
	if err != nil {
		return nil, err
	}
	return tokenizer.LoadRepo(ctx, repo, options)
}

type mapper struct {
	input     string
	output    arrow.Field
	tokenizer *tokenizer.Tokenizer
	settings  tokenizer.Settings
	// encoders has one for each seat, so their caches outlive tasks.
	encoders []*tokenizer.Encoder
}

func (m *mapper) apply(task stages.Task, seat int, batch stages.Batch) (arrow.Record, error) {
	if m.encoders[seat] == nil {
		m.encoders[seat] = m.tokenizer.NewEncoder()
	}
	encoder, texts := m.encoders[seat], columnar.Strings(batch.Record, m.input)
	// Few texts have more than one token in three bytes.
	room := len(texts.ValueBytes())/3 + texts.Len()*m.tokenizer.SpecialTokens()
	if most := m.settings.MaxLength; most > 0 && most < room {
		room = min(room, most*texts.Len())
	}
	ids, offsets := make([]int32, 0, room), make([]int32, texts.Len()+1)
	var truncated int64
	for i := range texts.Len() {
		if texts.IsValid(i) {
			var cut bool
			if ids, cut = encoder.Append(ids, texts.Value(i), m.settings); cut {
				truncated++
			}
		}
		if len(ids) > math.MaxInt32 {
			return nil, &stages.RowError{At: batch.Start + stages.Position(i), Err: errors.New("the text has over 2 billion tokens; set `max_length`")}
		}
		offsets[i+1] = int32(len(ids))
	}
	task.Count("tokens", int64(len(ids)))
	task.Count("truncated", truncated)
	items := columnar.NewFixed(arrow.PrimitiveTypes.Int32, ids, columnar.Validity{})
	return columnar.With(batch.Record, m.output, columnar.NewList(offsets, items, columnar.ValidityOf(texts))), nil
}
