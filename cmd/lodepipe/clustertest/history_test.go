//go:build cluster

package clustertest

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// history is one workflow run's events.
type history struct {
	text   string
	Events []struct {
		Failed *json.RawMessage `json:"activityTaskFailedEventAttributes"`
	}
}

func (tr *trial) ask(into any, args ...string) string {
	tr.t.Helper()
	answer, err := tr.temporal.Command(tr.t, append(args, "--output", "json")...).Output()
	must(tr.t, err)
	must(tr.t, json.Unmarshal(answer, into))
	return string(answer)
}

// histories has those of the trial's workflows, and checks that none holds a credential.
func (tr *trial) histories() (histories []history) {
	tr.t.Helper()
	var listed []struct {
		Execution struct{ WorkflowID, RunID string }
	}
	tr.ask(&listed, "workflow", "list", "--query", "TaskQueue = '"+tr.name+"'")
	for _, run := range listed {
		var h history
		var tree any
		text := tr.ask(&h, "workflow", "show", "--workflow-id", run.Execution.WorkflowID, "--run-id", run.Execution.RunID)
		must(tr.t, json.Unmarshal([]byte(text), &tree))
		// The work folder is in every ticket, so it shows that payloads can be read.
		if h.text = text + decoded(tree); !strings.Contains(h.text, "/"+tr.name+"/work/") {
			tr.t.Fatalf("the history's payloads cannot be read:\n%s", h.text)
		}
		noSecrets(tr.t, "the history of "+run.Execution.WorkflowID, h.text)
		histories = append(histories, h)
	}
	if histories == nil {
		tr.t.Fatal("Temporal lists no workflow")
	}
	return histories
}

// decoded joins the payloads in a JSON value, which are in base64.
func decoded(value any) (text string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			text += decoded(item)
		}
	case map[string]any:
		for _, item := range value {
			text += decoded(item)
		}
		if data, ok := value["data"].(string); ok {
			plain, _ := base64.StdEncoding.DecodeString(data)
			text += string(plain)
		}
	}
	return text
}

// failures counts the activities that failed for good.
func (h history) failures() (failed int) {
	for _, event := range h.Events {
		if event.Failed != nil {
			failed++
		}
	}
	return failed
}
