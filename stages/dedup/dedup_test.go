package dedup_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages/dedup"
	"lodepipe/stages/stagetest"
)

func exact(id string) *dedup.Options {
	options := dedup.Kind.New().(*dedup.Options)
	options.ID = id
	return options
}

var idAndText = []arrow.Field{
	{Name: "id", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
}

func TestNullAndBlankTextsAreNeverDuplicates(t *testing.T) {
	input := stagetest.Texts("a", nil, "", " \u00a0", "a", nil, "", " \u00a0", "A", "a")
	result := stagetest.Run(t, stagetest.Case{Stage: exact(""), Input: input, ShardRows: 3})
	stagetest.Want(t, result.Outputs[""], "row_id", "[0 1 2 3 5 6 7 8]")
	stagetest.Want(t, result.Outputs["removed"], "row_id", "[4 9]")
	stagetest.Want(t, result.Outputs["removed"], "duplicate_of", "[0 0]")
	stagetest.Want(t, result.Outputs["removed"], "similarity", "[1 1]")
	if result.RowsIn != 10 || result.RowsOut != 8 || result.Counts["removed"] != 2 {
		t.Errorf("summary = %+v", result.StageSummary)
	}
}

func TestRemovedRowsNameTheKeptID(t *testing.T) {
	input := stagetest.Table(t, `[{"id":"x","text":"b"},{"id":"","text":"a"},{"id":"z","text":"a"},{"id":"w","text":"b"}]`, idAndText...)
	result := stagetest.Run(t, stagetest.Case{Stage: exact("id"), Input: input, ShardRows: 1})
	stagetest.Want(t, result.Outputs[""], "id", `["x" ""]`)
	stagetest.Want(t, result.Outputs["removed"], "duplicate_of", `["" "x"]`)
	if result.Outputs[""].NumCols() != 2 {
		t.Errorf("columns = %v", columnar.Names(result.Outputs[""].Schema()))
	}
}

func TestIDsMustBeUniqueAndPresent(t *testing.T) {
	for rows, want := range map[string]string{
		`[{"id":"a"},{"id":"b"},{"id":"c"},{"id":"b"},{"id":"a"}]`: `row 4: column "id" holds "b", as row 2 does`,
		`[{"id":"a"},{"id":"b"},{"id":null},{"id":null}]`:          `row 3: column "id" is null`,
	} {
		_, err := stagetest.Try(t, stagetest.Case{Stage: exact("id"), Input: stagetest.Table(t, rows, idAndText...), ShardRows: 1})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestIntegerKeysAndIDs(t *testing.T) {
	fields := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "text", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}
	input := stagetest.Table(t, `[{"id":9,"text":0},{"id":-1,"text":null},{"id":3,"text":0},{"id":4,"text":null}]`, fields...)
	result := stagetest.Run(t, stagetest.Case{Stage: exact("id"), Input: input, ShardRows: 1})
	stagetest.Want(t, result.Outputs[""], "id", "[9 -1 4]")
	stagetest.Want(t, result.Outputs["removed"], "duplicate_of", "[9]")
	_, err := stagetest.Try(t, stagetest.Case{Stage: exact("id"), Input: stagetest.Table(t, `[{"id":7},{"id":7}]`, fields...)})
	if err == nil || !strings.Contains(err.Error(), `holds "7"`) {
		t.Errorf("error = %v", err)
	}
}

func TestNoRows(t *testing.T) {
	result := stagetest.Run(t, stagetest.Case{Stage: exact(""), Input: stagetest.Texts()})
	stagetest.Want(t, result.Outputs[""], "row_id", "[]")
}

func TestSameRowsAsAMapUnderAnySettings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]any, 5000)
	first := map[any]int64{}
	var kept, duplicateOf []int64
	for i := range texts {
		texts[i] = fmt.Sprint(random.IntN(1 + random.IntN(4000)))
		if at, seen := first[texts[i]]; seen {
			duplicateOf = append(duplicateOf, at)
		} else {
			first[texts[i]], kept = int64(i), append(kept, int64(i))
		}
	}
	for _, c := range []stagetest.Case{
		{Workers: 1},
		{Workers: 8, ShardRows: 333, BatchRows: 50},
		{Workers: 2, ShardRows: 2000, BatchRows: 7, Memory: 32 << 10},
	} {
		c.Stage, c.Input = exact(""), stagetest.Texts(texts...)
		result := stagetest.Run(t, c)
		if !slices.Equal(columnar.Values[int64](result.Outputs[""], "row_id"), kept) ||
			!slices.Equal(columnar.Values[int64](result.Outputs["removed"], "duplicate_of"), duplicateOf) {
			t.Errorf("rows differ with %d workers and shards of %d", c.Workers, c.ShardRows)
		}
	}
}
