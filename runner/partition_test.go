package runner_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lodepipe/stages/stagetest"
)

const partitionJob = `
stages:
  - read: {path: in.jsonl}
  - write: {path: out, partition_by: day}
`

func TestEarlierPartitionsStay(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "in.jsonl", `{"day":"1","text":"a"}
{"day":"../x y","text":"b"}
{"day":null,"text":"c"}
{"day":"1","text":"d"}
{"day":"2","text":"e"}`)
	mustRun(t, partitionJob)
	folders, _ := filepath.Glob("out/day*")
	if want := []string{"out/day=..%2Fx%20y", "out/day=1", "out/day=2", "out/day=__HIVE_DEFAULT_PARTITION__"}; !slices.Equal(folders, want) {
		t.Errorf("folders = %v", folders)
	}

	put(t, "in.jsonl", `{"day":"2","text":"f"}`+"\n"+`{"day":"3","text":"g"}`)
	if output := mustRun(t, partitionJob).Outputs[0]; output.Files != 2 || output.Kept != 3 {
		t.Errorf("output = %+v", output)
	}
	wantTexts(t, "out", "b a d f g c")
	stagetest.Want(t, table(t, "out"), "day", `["../x y" "1" "1" "2" "3" (null)]`)

	mustFail(t, strings.Replace(partitionJob, "by: day", "by: text", 1), "drop_partitions: true")
	mustFail(t, strings.Replace(partitionJob, ", partition_by: day", "", 1), "drop_partitions: true")
	if work, _ := filepath.Glob(".lodepipe/*"); len(work) > 0 {
		t.Errorf("the refusals came after the work in %v", work)
	}
	mustFail(t, strings.Replace(partitionJob, "by: day", "by: day, format: csv", 1), "drop_partitions: true")
	mustRun(t, strings.Replace(partitionJob, "by: day", "by: day, drop_partitions: true", 1))
	wantTexts(t, "out", "f g")
}
