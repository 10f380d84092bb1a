// Package normalize is the stage that gives text one spelling.
package normalize

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/unitext"
	"lodepipe/stages"
)

// Kind describes the stage.
var Kind = stages.Kind{
	Name:    "normalize",
	Summary: "Gives text one Unicode form, case, spelling of accents and spacing.",
	Details: "The options apply in this order: `form`, `lowercase`, `strip_accents`, `collapse_whitespace`. " +
		"Each gives what Python gives under Unicode 15.0, the version in Python 3.12. " +
		"`strip_accents` leaves text in NFKD, as scikit-learn does, so it also takes apart ligatures and Hangul syllables.",
	Example: "normalize: {column: text, form: nfkc, collapse_whitespace: true}",
	New:     func() stages.Stage { return &Options{Column: "text", Form: "none"} },
}

// Options are the stage's options.
type Options struct {
	Column             string `yaml:"column" doc:"The text column."`
	Output             string `yaml:"output" doc:"The column for the result. Without it, the text is replaced."`
	Form               string `yaml:"form" enum:"none,nfc,nfd,nfkc,nfkd" doc:"The Unicode normalization form."`
	Lowercase          bool   `yaml:"lowercase" doc:"Lowercase, as Python's str.lower does."`
	StripAccents       bool   `yaml:"strip_accents" doc:"Remove accents, as scikit-learn's strip_accents=\"unicode\" does."`
	CollapseWhitespace bool   `yaml:"collapse_whitespace" doc:"Make each run of whitespace one space, and trim both ends."`
}

var forms = map[string]unitext.Form{"nfc": unitext.NFC, "nfd": unitext.NFD, "nfkc": unitext.NFKC, "nfkd": unitext.NFKD}

func (o *Options) steps() (steps []unitext.Step) {
	if form, ok := forms[o.Form]; ok {
		steps = append(steps, form.Append)
	}
	if o.Lowercase {
		steps = append(steps, unitext.AppendLower)
	}
	if o.StripAccents {
		steps = append(steps, unitext.AppendUnaccented)
	}
	if o.CollapseWhitespace {
		steps = append(steps, unitext.AppendCollapsed)
	}
	return steps
}

// Plan implements stages.Stage.
func (o *Options) Plan(_ context.Context, p *stages.Planner) {
	input, _ := p.Column(p.Input, "column", o.Column, stages.Text)
	output := arrow.Field{Name: cmp.Or(o.Output, input.Name), Type: arrow.BinaryTypes.String, Nullable: true}
	steps := o.steps()
	if len(steps) == 0 {
		p.Problemf("", "there is nothing to do; set `form`, `lowercase`, `strip_accents` or `collapse_whitespace`")
	}
	p.Give("", p.Add(stages.Step{
		Name:    "normalize",
		Inputs:  []stages.Input{{Table: p.Input, Reads: []string{input.Name}}},
		Outputs: []stages.Output{{Schema: columnar.WithFields(p.Input.Schema, output), Passes: true, RowForRow: true}},
		Open: stages.Map(func(_ stages.Task, _ int, batch stages.Batch) (arrow.Record, error) {
			column, err := apply(steps, batch, input.Name)
			if err != nil {
				return nil, err
			}
			return columnar.With(batch.Record, output, column), nil
		}),
	})[0])
}

func apply(steps []unitext.Step, batch stages.Batch, column string) (arrow.Array, error) {
	texts := columnar.Strings(batch.Record, column)
	size := len(texts.ValueBytes())
	result, offsets := make([]byte, 0, size+size/16+8), make([]int32, texts.Len()+1)
	earlier, last := steps[:len(steps)-1], steps[len(steps)-1]
	var scratch unitext.Scratch
	for i := range texts.Len() {
		if texts.IsValid(i) {
			result = last(result, scratch.Apply(earlier, texts.Value(i)))
		}
		if len(result) > math.MaxInt32 {
			return nil, &stages.RowError{At: batch.Start + stages.Position(i), Err: errors.New("the normalized text passes the limit of 2 GiB")}
		}
		offsets[i+1] = int32(len(result))
	}
	return columnar.NewStrings(offsets, result, columnar.ValidityOf(texts)), nil
}
