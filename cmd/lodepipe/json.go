package main

import (
	"encoding/json"
	"io"
	"time"

	"lodepipe/internal/report"
	"lodepipe/runner"
)

// object is the fields of a line that --json prints. docs/nightly.md lists them.
type object = map[string]any

func printJSON(w io.Writer, kind string, fields object) {
	fields["type"], fields["time"] = kind, time.Now().UTC().Format(time.RFC3339)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fields) // as with text, a closed pipe has nowhere to be reported
}

func progressJSON(p runner.Progress) object {
	return object{
		"phase": p.Phase, "phases": p.Phases, "stages": append([]string{}, p.Stages...),
		"rows": p.Rows, "total": p.Total, "resumed": p.Resumed, "seconds": p.Elapsed.Seconds(),
	}
}

func summaryJSON(summary *runner.Summary, published bool, redact func(string) string) object {
	stages, outputs := []object{}, []object{}
	for _, s := range summary.Stages {
		stages = append(stages, object{
			"name": redact(s.Name), "kind": s.Kind, "rows_in": s.RowsIn, "rows_out": s.RowsOut, "seconds": s.Elapsed.Seconds(),
			"counts": s.Counts, "notes": redactEach(s.Notes, redact), "figures": report.SectionsJSON(s.Figures),
		})
	}
	for _, o := range summary.Outputs {
		outputs = append(outputs, object{"path": redact(o.Path), "rows": o.Rows, "bytes": o.Bytes, "files": o.Files, "kept": o.Kept})
	}
	return object{
		"name": redact(summary.Name), "published": published, "seconds": summary.Elapsed.Seconds(),
		"tasks": summary.Tasks, "resumed": summary.Resumed, "stages": stages, "outputs": outputs, "report": redact(summary.Report),
	}
}

func redactEach(texts []string, redact func(string) string) []string {
	redacted := make([]string, len(texts))
	for i, text := range texts {
		redacted[i] = redact(text)
	}
	return redacted
}
