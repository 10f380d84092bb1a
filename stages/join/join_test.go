package join_test

import (
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
	"lodepipe/stages/join"
	"lodepipe/stages/keyed"
	"lodepipe/stages/stagetest"
)

func TestJoinsMatchDuckDB(t *testing.T) {
	label, ref, name := []string{"label"}, join.On{Left: "key", Right: "ref"}, join.On{Left: "name"}
	for answer, o := range map[string]*join.Options{
		"inner":           {How: "inner", On: []join.On{ref}, Columns: label},
		"left":            {How: "left", On: []join.On{name, ref}},
		"anti":            {How: "anti", On: []join.On{name}},
		"text_to_integer": {How: "inner", On: []join.On{{Left: "name", Right: "ref"}}, Columns: label},
	} {
		o.With = "right"
		stagetest.MatchesDuckDB(t, answer, o)
	}
}

func joining(left, right arrow.Record, suffix string) stagetest.Case {
	return stagetest.Case{
		Stage: &join.Options{With: "right", How: "inner", On: []join.On{{Left: "k"}}, Suffix: suffix},
		Input: left, Refs: map[stages.Ref]arrow.Record{"right": right},
	}
}

// table has the given keys, and a row number n.
func table[T int64 | float64](keys ...T) arrow.Record {
	numbers, k := make([]int64, len(keys)), columnar.Numbers(keys)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	schema := arrow.NewSchema(append(keyed.Words("n"), stagetest.Field("k", k.DataType())), nil)
	return keyed.Record(schema, []arrow.Array{columnar.Numbers(numbers), k})
}

func TestAKeyWithManyBatchesOfRows(t *testing.T) {
	const many = 3 * columnar.BatchRows
	hot, two := table(slices.Repeat([]int64{5}, many)...), table[int64](5, 5)
	for _, c := range []struct {
		left, right arrow.Record
		perLeft     int64
	}{{hot, two, 2}, {two, hot, many}} {
		out := stagetest.Run(t, joining(c.left, c.right, "2")).Outputs[""]
		if out.NumRows() != 2*many {
			t.Fatalf("got %d rows, want %d", out.NumRows(), 2*many)
		}
		lefts := columnar.Values[int64](out, "n")
		for row, right := range columnar.Values[int64](out, "n2") {
			if lefts[row]*c.perLeft+right != int64(row) {
				t.Fatalf("row %d pairs %d with %d", row, lefts[row], right)
			}
		}
	}
}

func TestFloatKeysMatchIntegersByValue(t *testing.T) {
	result := stagetest.Run(t, joining(table[int64](1, 2, 1<<53+1, 1<<60), table(1, 2.5, 1<<53, 1<<60), "2"))
	stagetest.Want(t, result.Outputs[""], "n", "[0 3]")
	stagetest.Want(t, result.Outputs["removed"], "n", "[1 2]")
}

func TestClashingNamesAndTypesAreRefused(t *testing.T) {
	stagetest.Refuses(t, joining(table[int64](1), table[int64](1), ""), `two columns "n"; set `+"`suffix`")
	texts := stagetest.Table(t, `[{"k": "1"}]`, stagetest.Field("k", arrow.BinaryTypes.String))
	stagetest.Refuses(t, joining(texts, table(1.5), ""), "cannot be compared")
}

func TestBlankKeysAreThoseThatPythonStrips(t *testing.T) {
	keys := stagetest.Table(t, `[{"k": "\u001c"}, {"k": "\u00a0 "}, {"k": "\u001ca"}]`, stagetest.Field("k", arrow.BinaryTypes.String))
	stagetest.Want(t, stagetest.Run(t, joining(keys, keys, "")).Outputs[""], "k", `["\x1ca"]`)
}
