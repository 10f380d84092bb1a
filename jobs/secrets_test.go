package jobs

import (
	"strings"
	"testing"
)

func TestASecretIsHiddenHoweverYAMLSpellsIt(t *testing.T) {
	const job = `# from https://me:p@hunter1@example.org/x
vars:
  password: 'it''s-hunter2'
  credentials: |
    {
      "a": "hunter3",
      "b": "hunter4"
    }
stages:
  - read: {path: in.jsonl}
`
	spec, err := Parse("job.yaml", strings.NewReader(job), nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := spec.written.Spec; strings.Contains(got, "hunter") || !strings.Contains(got, "@example.org/x") || !strings.Contains(got, "{path: in.jsonl}") {
		t.Errorf("the record would hold:\n%s", got)
	}
}
