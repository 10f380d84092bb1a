package runner

import (
	"cmp"
	"path/filepath"

	"lodepipe/jobs"
	"lodepipe/stages"
)

// makeTrial cuts each source to its first rows, and moves each output into the work folder.
func makeTrial(plan *jobs.Plan, settings Settings) {
	folder := filepath.Join(cmp.Or(settings.WorkDir, defaultWorkDir), "trial")
	if plan.Report != nil {
		plan.Report.Path = filepath.Join(folder, filepath.Base(plan.Report.Path))
	}
	for _, stage := range plan.Stages {
		for _, source := range stage.Sources {
			if !source.Derived {
				source.Shards = []stages.Shard{source.First(settings.Limit)}
			}
		}
		for _, sink := range stage.Sinks {
			sink.Path = filepath.Join(folder, stage.Name, filepath.Base(sink.Path))
			sink.AllowEmpty, sink.DropPartitions, sink.Overwrite = true, true, false
		}
	}
}
