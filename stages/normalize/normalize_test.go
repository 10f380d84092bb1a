package normalize_test

import (
	"strings"
	"testing"

	"lodepipe/stages/normalize"
	"lodepipe/stages/stagetest"
)

func TestInPlace(t *testing.T) {
	result := stagetest.Run(t, stagetest.Case{
		Stage:     &normalize.Options{Column: "text", Form: "nfkc", Lowercase: true, StripAccents: true, CollapseWhitespace: true},
		Input:     stagetest.Texts(" Ｃafé\u00a0 ΟΔΟΣ\r\n", nil, "", " \t", "℃ İ"),
		BatchRows: 2,
	})
	stagetest.Want(t, result.Outputs[""], "text", `["cafe οδος" (null) "" "" "°c i"]`)
}

func TestOutputKeepsTheText(t *testing.T) {
	result := stagetest.Run(t, stagetest.Case{
		Stage: &normalize.Options{Column: "text", Output: "key", Lowercase: true},
		Input: stagetest.Texts("Ａ  É"),
	})
	stagetest.Want(t, result.Outputs[""], "text", `["Ａ  É"]`)
	stagetest.Want(t, result.Outputs[""], "key", `["ａ  é"]`)
}

func TestNothingToDo(t *testing.T) {
	_, err := stagetest.Try(t, stagetest.Case{Stage: normalize.Kind.New(), Input: stagetest.Texts("a")})
	if err == nil || !strings.Contains(err.Error(), "nothing to do") {
		t.Errorf("got %v", err)
	}
}
