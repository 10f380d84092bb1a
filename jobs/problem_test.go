package jobs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProblems(t *testing.T) {
	aliasBomb, variableBomb := "a0: &a0 [x, x]\n", "vars:\n  v0: xxxxxxxx\n"
	for i := range 40 {
		aliasBomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		variableBomb += fmt.Sprintf("  v%d: ${v%d}${v%[2]d}\n", i+1, i)
	}
	// Each wanted problem is "line|part of the message", and there must be no others.
	for name, test := range map[string]struct {
		spec string
		want []string
	}{
		"empty":             {"# nothing\n", []string{"0|the job is empty"}},
		"not a map":         {"id,text\n1,a\n", []string{"1|a job is a YAML map"}},
		"no stages":         {"stage: []\n", []string{`1|did you mean "stages"?`, "1|has no `stages`"}},
		"stages as a map":   {"stages:\n  source:\n", []string{`2|starts with "- "`}},
		"two documents":     {job() + "---\n" + job(), []string{"4|second YAML document"}},
		"duplicate key":     {job("split: {k: 1,\n   k: 2}"), []string{"4|given twice; the first is on line 3"}},
		"tab":               {"stages:\n- source:\n\tpath: a\n", []string{"3|with a tab"}},
		"no-break space":    {"name:\u00a0a\n" + job(), []string{"1|no-break space"}},
		"code fence":        {"```yaml\n" + job() + "```\n", []string{"1|code fence"}},
		"curly quotes":      {job("split: {column: “text”}"), []string{"3|curly quotes"}},
		"flow variable":     {job("split: {k: ${k}}"), []string{`3|needs quotes: "${name}"`}},
		"bare glob":         {job("source: {path: *.csv}"), []string{"3|starts with * needs quotes"}},
		"windows path":      {job(`source: {path: "C:\Users\a.csv"}`), []string{"3|backslash"}},
		"latin-1":           {job("split: {column: caf\xe9}"), []string{"3|not UTF-8"}},
		"tag":               {job("split: {column: !include x}"), []string{"3|tag !include"}},
		"alias bomb":        {aliasBomb, []string{"0|aliases expanded"}},
		"alias cycle":       {"stages: &a [*a]\n", []string{"0|aliases expanded"}},
		"variable bomb":     {variableBomb + job(), []string{"0|expand to more than"}},
		"unknown variable":  {"vars: {day: 1}\n" + job(`split: {k: "${dya}"}`), []string{`4|did you mean "day"?`}},
		"valueless":         {"vars: {day: }\n" + job(`split: {k: "${day}"}`), []string{"1|--set day=VALUE"}},
		"unset environment": {job(`split: {k: "${env.LODEPIPE_UNSET}"}`), []string{"3|LODEPIPE_UNSET is not set"}},
		"unclosed variable": {job(`split: {column: "${a"}`), []string{"3|with no }"}},
		"no kind":           {job("name: a"), []string{"3|has no kind"}},
		"two kinds":         {job("split:\n  sink: {path: a}"), []string{"4|both split and sink"}},
		"under-indented":    {job("sink:\n  path: a", "source:"), []string{"4|path is an option of sink; indent"}},
		"over-indented":     {job("split: {require: rows_in > 0}"), []string{"3|belongs to the stage"}},
		"required":          {job("sink:", "sink: {path: ''}"), []string{"3|path is required", "4|cannot be empty"}},
		"values": {job("split:\n    method: minhsh\n    threshold: 1.5\n    k: 2.5\n    mark: maybe\n    part: 1,5GB\n    column: [a]\n    output: null\n    types: {a: float}"), []string{
			`4|did you mean "minhash"?`, `5|a number from 0 to 1, but found "1.5"`, "6|a whole number from 1", "7|true or false",
			"8|like 128MiB", "9|expected text, but found a list", "10|unless it is in quotes", "11|split.types.a: expected one of int, text"}},
		"not a number": {job("split: {threshold: nan, k: 1.000}"), []string{"3|split.threshold", "3|split.k"}},
		"all at once": {job("splitt: {ouput: clean}", "split: {column: clean, method: minhsh, threshold: 0.5}", "split:\n    k: 1\n    column: txet"), []string{
			`3|did you mean "split"?`, `3|did you mean "output"?`, "4|minhsh", `7|did you mean "text"? (the columns are: text, clean)`}},
		"after a broken stage": {job("zzzzzzz:", "split: {column: absent, k: 0}\n  require: ['a >']"), []string{
			"3|the stage kinds are: source, split, sink", "4|split.k", "5|is not a condition"}},
		"no source":         {"stages:\n- sink: {path: a}\n", []string{"2|start with `read`"}},
		"source with from":  {job("{source: , from: source}"), []string{"3|takes no input"}},
		"unknown stage":     {job("{split: , from: sorce}"), []string{`3|did you mean "source"?`}},
		"unknown output":    {job("split:", "{split: , from: split.remove}"), []string{`4|did you mean "split.removed"?`}},
		"forward":           {job("{split: , from: b}", "{split: , name: b}"), []string{"3|only take from those above"}},
		"itself":            {job("{split: {runs: {x: a}}, name: a}"), []string{"3|a.runs.x.stage: "}},
		"numbered":          {job("split:", "split:", "{split: , from: [split-2, split]}"), []string{`5|"split-2" is one of several`, `5|"split" is one of several`}},
		"same name":         {job("{split: , name: a}", "{split: , name: a}"), []string{"4|line 3 is already named"}},
		"bad name":          {job("{split: , name: a.b}"), []string{"3|not a valid name"}},
		"after a sink":      {job("sink: {path: a}"), []string{"4|sink gives no rows"}},
		"union twice":       {job("{split: , from: [source, source]}"), []string{"3|listed twice"}},
		"union of unlike":   {job("{name: b, source: {texts: x, ints: text}}", "{split: , from: [source, b]}"), []string{`4|source lacks "x"; "text" is string in source and int64 in b`}},
		"require":           {job("split:\n  require:\n  - removed_fracton < 1\n  - removed\n  - removed = 1"), []string{`5|did you mean "removed_fraction"?`, "6|is not a condition", "7|== for equality"}},
		"no effect":         {"stages:\n- source:\n", []string{"2|neither writes nor requires"}},
		"missing even late": {job("source: {late: b}", "split: {column: absent}"), []string{"4|the columns are: text, b"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := planText(t, test.spec, nil)
			problems, _ := errors.AsType[Problems](err)
			if len(problems) != len(test.want) {
				t.Fatalf("want %q, got:\n%v", test.want, err)
			}
			for i, want := range test.want {
				line, message, _ := strings.Cut(want, "|")
				if fmt.Sprint(problems[i].Line) != line || !strings.Contains(problems[i].Message, message) {
					t.Errorf("want %q, got %v", want, problems[i])
				}
			}
		})
	}
}

func TestOverlap(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.MkdirAll("data/deep", 0o777), os.Symlink("data", "link"), os.Symlink("data/deep", "deep"),
		os.Symlink("../kept/a.parquet", "data/linked.parquet"), os.Symlink("loop", "loop")); err != nil {
		t.Fatal(err)
	}
	absolute, _ := filepath.Abs("data")
	for _, test := range []struct {
		source, sink string
		refused      bool
	}{
		{"path: data/a.parquet", "./data/a.parquet", true},
		{"path: data/a.parquet", "data/b.parquet", false},
		{"path: data/a.parquet", "data/", true},
		{"path: data/a.parquet", ".", true},
		{"path: data", "data/new/b.parquet", true},
		{"path: data", "data2", false},
		{"path: data", absolute, true},
		{"path: data", "link/out", true},
		{"path: data", "deep/../out", true},
		{"path: data", "new/../data/out", true},
		{"path: data", "loop/out", false},
		{"path: 'link/*.parquet'", "data/b.parquet", true},
		{"path: 'data/*.parquet'", "data/out/b.parquet", false},
		{"path: 'data/*.csv'", "data/b.parquet", false},
		{"path: 'data/**/*.parquet'", "data/out", true},
		{"path: 'data/**/*.csv'", "data/out", false},
		{"path: 'data/2027-*'", "data/2027-out/b.parquet", true},
		{"path: '*.parquet'", "b.parquet", true},
		{"files: data/linked.parquet", "kept", true},
		{"files: data/linked.parquet", "data", true},
		{"path: a.csv", "out/inner.parquet", true},
	} {
		_, err := planText(t, job("{name: b, source: {"+test.source+"}}", "sink: {path: '"+test.sink+"'}", "source:"), nil)
		if (err != nil) != test.refused || err != nil && !strings.Contains(err.Error(), "overlaps") {
			t.Errorf("%s to %s: %v", test.source, test.sink, err)
		}
	}
}
