package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/cell"
)

// evaluation is a guess at what a file's columns are to be judged by.
type evaluation struct {
	Task, Truth, Score, By string
	Predictions            []string
}

// The usual names of columns, as FoldName spells them.
var (
	truthName     = regexp.MustCompile(`(^|_)(true|truth|gold|actual|expected|labels?|targets?|class|category|y|entity)(_|$)`)
	predictedName = regexp.MustCompile(`(^|_)(pred|preds|predicted|predictions?|forecast|estimate|y_?hat|cluster)(_|$)`)
	scoreName     = regexp.MustCompile(`(^|_)(scores?|probs?|proba|probability)(_|$)`)
)

// maxGuessedSlices is the most values in a column that is suggested for `by`.
const maxGuessedSlices = 20

// guessEvaluation also notes, in Numbers, the text columns that must be read as numbers.
func (d *draft) guessEvaluation(schema *arrow.Schema, rows [][]string) error {
	e, values := &d.Evaluation, map[string][]string{}
	for c, name := range d.Columns {
		for _, row := range rows {
			if text := strings.TrimSpace(row[c]); text != "null" && text != "" {
				values[name] = append(values[name], text)
			}
		}
		switch folded, distinct := columnar.FoldName(name), len(slices.Compact(slices.Sorted(slices.Values(values[name])))); {
		case scoreName.MatchString(folded):
			if numbers, _ := numeric(values[name]); numbers && e.Score == "" {
				e.Score = name
			}
		case predictedName.MatchString(folded):
			e.Predictions = append(e.Predictions, name)
		case truthName.MatchString(folded) && e.Truth == "":
			e.Truth = name
		case e.By == "" && distinct > 1 && distinct <= min(maxGuessedSlices, len(rows)/2):
			e.By = name
		}
	}
	if e.Truth == "" || e.Predictions == nil && e.Score == "" {
		return fmt.Errorf("%s has no columns with names such as label and predicted (the columns are: %s); docs/evaluating.md shows a job to start from", d.Path, strings.Join(d.Columns, ", "))
	}
	if e.Predictions == nil {
		e.Predictions, e.Score = []string{e.Score}, ""
	}
	scored, all := append([]string{e.Truth}, e.Predictions...), []string(nil)
	for _, name := range scored {
		all = append(all, values[name]...)
	}
	numbers, fractions := numeric(all)
	classes, first := len(slices.Compact(slices.Sorted(slices.Values(values[e.Truth])))), columnar.FoldName(e.Predictions[0])
	_, soft := numeric(values[e.Predictions[0]])
	if e.Task = "classification"; classes != 2 || len(e.Predictions) > 1 {
		e.Score = ""
	}
	switch {
	case strings.Contains(first, "cluster"):
		e.Task, e.Score, scored = "clustering", "", nil
	case classes == 2 && soft:
		// These are probabilities, whatever their name.
		e.Score, e.Predictions, scored = e.Predictions[0], nil, e.Predictions[:1]
	case numbers && (fractions || classes > max(maxGuessedSlices, len(rows)/4)):
		e.Task, e.Score = "regression", ""
	case scoreName.MatchString(first):
		e.Task = "regression"
	default:
		scored = []string{e.Score}
	}
	for _, field := range schema.Fields() {
		if field.Type.ID() == arrow.STRING && slices.Contains(scored, field.Name) {
			d.Numbers = append(d.Numbers, field.Name)
		}
	}
	return nil
}

// numeric says whether the texts are all numbers and, if so, whether any is not whole.
func numeric(texts []string) (numbers, fractions bool) {
	for _, text := range texts {
		value, err := cell.Conventions{}.Float(text)
		if err != nil {
			return false, false
		}
		fractions = fractions || value != math.Trunc(value)
	}
	return len(texts) > 0, fractions
}
