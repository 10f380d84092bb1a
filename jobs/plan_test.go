package jobs

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"lodepipe/columnar"
	"lodepipe/stages"
)

func TestOptions(t *testing.T) {
	t.Setenv("METHOD", "minhash")
	const vars = "vars: {t: 0.5, day: 010, both: '${day}-${t}', given: }\n"
	for options, want := range map[string]string{
		``:                                `{"column":"text","k":0,"mark":false,"method":"exact","output":"","part":0,"runs":null,"threshold":null,"types":{}}`,
		`k: 010`:                          `"k":10,`,
		`k: 50_000`:                       `"k":50000,`,
		`k: 1e6`:                          `"k":1000000,`,
		`mark: Yes`:                       `"mark":true`,
		`method: MinHash`:                 `"method":"minhash"`,
		`part: 2MiB`:                      `"part":2097152`,
		`output: no`:                      `"output":"no"`,
		`output: 1.10`:                    `"output":"1.10"`,
		`threshold: null`:                 `"threshold":null`,
		`output: "${both}"`:               `"output":"010-0.25"`,
		`output: "$${day} $5"`:            `"output":"${day} $5"`,
		`output: "${given}"`:              `"output":"[a, ${t}], k: 3"`,
		`types: {z: int, "${day}": text}`: `"types":{"010":"text","z":"int"}`,
		`<<: {k: 2, mark: true}, k: 3`:    `"k":3,"mark":true`,
		`method: "${env.METHOD}", threshold: "${t}"`:       `"threshold":0.25`,
		`runs: {z: source, a: {stage: source, weight: 2}}`: `"runs":[["z",{"stage":"source","weight":0}],["a",{"stage":"source","weight":2}]]`,
	} {
		plan := mustPlan(t, vars+job("split: {"+options+"}"), map[string]string{"t": "0.25", "given": "[a, ${t}], k: 3"})
		if got := plan.Stages[1].Options; !strings.Contains(got, want) {
			t.Errorf("{%s} gave %s, want %s", options, got, want)
		}
	}
}

func TestSetMustNameAVariable(t *testing.T) {
	_, err := planText(t, "vars: {day: 1}\n"+job(), map[string]string{"dya": "2"})
	if want := `job.yaml: --set dya: there is no variable "dya"; did you mean "day"?`; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestEnvironmentIsNotEchoed(t *testing.T) {
	t.Setenv("TOKEN", `s3"cret`)
	t.Setenv("SHORT", "ex")
	_, err := planText(t, "vars: {a: 'x${env.SHORT}y'}\n"+job(`split: {k: "${env.TOKEN}", mark: "${env.SHORT}", part: "${a}z"}`), nil)
	want := `job.yaml:4: split.k: expected a whole number from 1, but found "${env.TOKEN}"
job.yaml:4: split.mark: expected true or false, but found "${env.SHORT}"
job.yaml:4: split.part: expected a size in bytes, written like 128MiB, but found "${a}z"`
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestGraph(t *testing.T) {
	plan := mustPlan(t, `
stages:
  - source: {texts: [text, title]}
  - name: other
    source: {texts: [title, text]}
  - from: [source, other]
    split: {runs: {second: other}}
    require: removed_fraction < 0.3
  - sink: {path: kept}
  - from: split.removed
    sink: {path: removed}
`, nil)
	var got []string
	for _, stage := range plan.Stages {
		got = append(got, stage.Name+"<"+strings.Join(stage.From, "+"))
	}
	if want := []string{"source<", "other<", "split<source+other", "sink<split", "sink-2<split.removed"}; !slices.Equal(got, want) || plan.Name != "job" {
		t.Fatalf("got %s: %v", plan.Name, got)
	}
	split := plan.Stages[2]
	if !slices.Equal(split.Input.Union, []*stages.Table{plan.Stages[0].Outputs[0].Table, plan.Stages[1].Outputs[0].Table}) ||
		!slices.Equal(columnar.Names(split.Input.Schema), []string{"text", "title"}) {
		t.Errorf("the union is %+v", split.Input)
	}
	if !slices.Equal(split.Notes, []string{"second: [title text]"}) || plan.Stages[4].Input != split.Outputs[1].Table {
		t.Errorf("a reference went astray: %v", split.Notes)
	}
	check := func(rows, removed int64) error {
		return split.Require[0].Check(split.Values(rows, rows-removed, map[string]int64{"removed": removed}, nil))
	}
	if check(10, 2) != nil || check(0, 0) != nil {
		t.Error("a condition that holds was missed")
	}
	if err := check(10, 3); err == nil || err.Error() != `"removed_fraction < 0.3" does not hold: removed_fraction is 0.3` {
		t.Errorf("got %v", err)
	}
}

func TestSampledSchemaIsInspectedAgainOnlyIfBlamed(t *testing.T) {
	if !mustPlan(t, job("source: {late: b}", "split:"), nil).Sampled() {
		t.Error("a sound job was planned thoroughly")
	}
	if mustPlan(t, job("source: {late: b}", "split: {column: b}"), nil).Sampled() {
		t.Error("a late column was found in a sample")
	}
}

func TestSavedForms(t *testing.T) {
	clean := job("split:\n    output: é") + "---\n"
	want := mustPlan(t, clean, nil).Stages[1].Options
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(windows)
	path := filepath.Join(t.TempDir(), "job.yaml")
	for _, saved := range []string{windows, "\uFEFF" + windows, little, big} {
		if err := os.WriteFile(path, []byte(saved), 0o666); err != nil {
			t.Fatal(err)
		}
		text, err := readSpec(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := mustPlan(t, string(text), nil).Stages[1].Options; got != want {
			t.Errorf("%q gave %s", saved, got)
		}
	}
	if err := os.Truncate(path, 1<<30); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path, nil); err == nil || !strings.Contains(err.Error(), "at most 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestEveryKindIsDocumented(t *testing.T) {
	for _, kind := range Kinds() {
		for _, option := range Document(kind) {
			if option.Doc == "" {
				t.Errorf("%s.%s has no doc", kind.Name, option.Name)
			}
		}
		spec, err := load(kind.Name, []byte("stages:\n"+ExampleEntry(kind)), nil, Kinds())
		if err != nil {
			t.Fatal(err)
		}
		shown := false
		for _, e := range spec.entries {
			if e.kind != nil {
				d := decoder{found: &spec.found, lines: map[string]int{}}
				d.decode(describeKind(*e.kind), e.options, reflect.ValueOf(e.kind.New()).Elem(), e.name)
				shown = shown || e.kind.Name == kind.Name
			}
		}
		if len(spec.found) > 0 || !shown || kind.Summary == "" {
			t.Errorf("%s needs a summary and a valid example of itself: %v", kind.Name, spec.report(spec.found))
		}
	}
}
