package compare_test

import (
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/stages/compare"
	"lodepipe/stages/scoring"
	"lodepipe/stages/stagetest"
)

func pairs(t *testing.T, kind arrow.DataType, rows string, options scoring.Options) stagetest.Case {
	return stagetest.Case{
		Stage:     &compare.Options{Left: "a", Right: "b", Options: options},
		Input:     stagetest.Table(t, rows, stagetest.Field("a", kind), stagetest.Field("b", kind)),
		BatchRows: 2,
	}
}

var (
	text   = arrow.BinaryTypes.String
	vector = arrow.ListOf(arrow.PrimitiveTypes.Float32)
)

const (
	texts   = `[{"a":"ab😀d","b":"abcd"},{"a":null,"b":"x"},{"a":"","b":""},{"a":"ab","b":"abcd"},{"a":"x","b":null}]`
	vectors = `[{"a":[3,4],"b":[6,8]},{"a":null,"b":[1,2]},{"a":[0,0],"b":[1,2]},{"a":[0,2],"b":[0,-1]}]`
)

func TestScores(t *testing.T) {
	for want, c := range map[string]stagetest.Case{
		"[1 (null) 0 2 (null)]":     pairs(t, text, texts, scoring.Options{Scorer: "levenshtein", Distance: true}),
		"[0.75 (null) 1 1 (null)]":  pairs(t, text, texts, scoring.Options{Scorer: "tversky", Beta: new(0.0)}),
		"[0.5 (null) 1 0.5 (null)]": pairs(t, text, texts, scoring.Options{Scorer: "lcs_substring"}),
		"[0 (null) 1 0 (null)]":     pairs(t, text, texts, scoring.Options{Scorer: "jaccard", Qval: new(3)}),
		"[75]":                      pairs(t, text, `[{"a":"abed","b":"abcd"}]`, scoring.Options{}),
		"[(null)]":                  pairs(t, arrow.Null, `[{"a":null,"b":null}]`, scoring.Options{}),
		"[1 (null) 0 -1]":           pairs(t, vector, vectors, scoring.Options{}),
		"[0 (null) 1 2]":            pairs(t, vector, vectors, scoring.Options{Distance: true}),
		"[50 (null) 0 -2]":          pairs(t, vector, vectors, scoring.Options{Scorer: "dot"}),
	} {
		stagetest.Want(t, stagetest.Run(t, c).Outputs[""], "score", want)
	}
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]stagetest.Case{
		`did you mean "levenshtein"`:  pairs(t, text, texts, scoring.Options{Scorer: "levenstein"}),
		"ratio has no q-grams":        pairs(t, text, texts, scoring.Options{Qval: new(2)}),
		"only tversky has weights":    pairs(t, text, texts, scoring.Options{Scorer: "jaccard", Alpha: new(2.0)}),
		"a list of numbers is needed": pairs(t, text, texts, scoring.Options{Scorer: "cosine"}),
		"text is needed":              pairs(t, vector, vectors, scoring.Options{Scorer: "jaro"}),
		"dot has no distance":         pairs(t, vector, vectors, scoring.Options{Scorer: "dot", Distance: true}),
		`"a" has 1 numbers`:           pairs(t, vector, `[{"a":[1],"b":[1,2]}]`, scoring.Options{}),
		"holds a null":                pairs(t, vector, `[{"a":[1,null],"b":[1,2]}]`, scoring.Options{}),
	} {
		stagetest.Refuses(t, c, want)
	}
}
