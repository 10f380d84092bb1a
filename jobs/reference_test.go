package jobs

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

var update = flag.Bool("update", false, "rewrite docs/stages.md")

func TestReference(t *testing.T) {
	const path = "../docs/stages.md"
	want := Reference(Kinds())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Error("docs/stages.md is stale; run: go test ./jobs -run TestReference -update")
	}
}

func TestDocumentNestedOptions(t *testing.T) {
	docs := Document(fakeKinds[1])
	for _, want := range []OptionDoc{
		{Name: "column", Type: "text", Default: "text"},
		{Name: "threshold", Type: "a number from 0 to 1"},
		{Name: "runs", Type: "map: options, or just the stage"},
		{Name: "runs.NAME.stage", Type: "the name of a stage", Required: true},
	} {
		if !slices.Contains(docs, want) {
			t.Errorf("%+v is not among %+v", want, docs)
		}
	}
}

func TestSchema(t *testing.T) {
	encoded, err := json.Marshal(Schema(append(Kinds(), fakeKinds...)))
	if err != nil {
		t.Fatal(err)
	}
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(string(encoded)))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("job.json", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("job.json")
	specs := map[string]bool{
		job(`{name: a, from: [source], require: "removed < 1", split: {threshold: "${t}", part: 1MiB}}`): true,
		job("split: {runs: {a: source, b: {stage: source}}, types: {a: int}}", "source: {texts: one}"):   true,
		job("split: {colum: a}"):               false,
		job("split: {threshold: 2}"):           false,
		job("split: {method: other}"):          false,
		job("split: {runs: {a: {weight: 1}}}"): false,
		job("sink:"):                           false,
		job("{split: , source: }"):             false,
	}
	for _, kind := range Kinds() {
		specs["stages:\n"+ExampleEntry(kind)] = true
	}
	for spec, valid := range specs {
		var value any
		if err := yaml.Unmarshal([]byte(spec), &value); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("%s: %v", spec, err)
		}
	}
}
