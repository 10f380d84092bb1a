package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/internal/report"
	"lodepipe/jobs"
)

// Progress is the state of the phase that is running.
type Progress struct {
	// Phase counts from 1 to Phases.
	Phase, Phases int
	// Stages are those at work in it.
	Stages []string
	// Rows of Total are done. Total may be an estimate, and is 0 while there is none.
	Rows, Total int64
	// Resumed is the part of Rows that an earlier run did, which rates leave out.
	Resumed int64
	Elapsed time.Duration
}

// Summary accounts for a run.
type Summary struct {
	Name    string
	Stages  []StageSummary
	Outputs []OutputSummary
	// Report is the path of the page, if one was written.
	Report string
	// Resumed of the Tasks were done by an earlier run.
	Tasks, Resumed int
	Elapsed        time.Duration
}

// StageSummary accounts for a stage's rows.
type StageSummary struct {
	Name, Kind      string
	RowsIn, RowsOut int64
	// Counts has every count that the stage declared.
	Counts map[string]int64
	// Elapsed is the stage's share of the wall time of the phases that it worked in.
	Elapsed time.Duration
	Notes   []string
	// Figures are tables and texts to print, already redacted.
	Figures []report.Section

	// values are those of its conditions.
	values map[string]float64
}

// OutputSummary describes a published output.
type OutputSummary struct {
	Path        string
	Rows, Bytes int64
	// Files were written, and Kept are those of earlier partitions.
	Files, Kept int
}

func (r *run) summarize(ctx context.Context) error {
	r.summary = &Summary{Name: r.plan.Name}
	for _, stage := range r.plan.Stages {
		s := r.summarizeStage(stage)
		var figures []arrow.Record
		if stage.Figures != nil {
			var err error
			if figures, err = r.readFindings(ctx, &stage.Figures.Report); err != nil {
				return err
			}
			s.Figures = stage.Figures.Sections(figures, r.plan.Redact)
		}
		s.values = stage.Values(s.RowsIn, s.RowsOut, s.Counts, figures)
		r.summary.Stages = append(r.summary.Stages, s)
	}
	for _, p := range r.phases {
		r.summary.Tasks += len(p.manifests)
		r.summary.Resumed += p.resumed
	}
	return nil
}

func (r *run) summarizeStage(stage *jobs.Stage) StageSummary {
	s := StageSummary{Name: stage.Name, Kind: stage.Kind, Notes: stage.Notes, Counts: map[string]int64{}}
	for _, name := range stage.Counts {
		s.Counts[name] = 0
	}
	if stage.Input != nil {
		s.RowsIn = r.tables[stage.Input].rows()
		s.RowsOut = s.RowsIn
	}
	for _, output := range stage.Outputs {
		rows := r.tables[output.Table].rows()
		if output.Name == "" {
			s.RowsOut = rows
		}
		if stage.Input == nil {
			s.RowsIn += rows
		}
		if _, counted := s.Counts[output.Name]; counted {
			s.Counts[output.Name] = rows
		}
	}
	for _, p := range r.phases {
		var own, all time.Duration
		for _, m := range p.manifests {
			for name, n := range m.Counts[stage.Name] {
				s.Counts[name] += n
			}
			own += m.Busy[stage.Name]
			for _, busy := range m.Busy {
				all += busy
			}
		}
		if all > 0 {
			s.Elapsed += time.Duration(float64(p.elapsed) * float64(own) / float64(all))
		}
	}
	for _, ratio := range stage.Ratios {
		if s.Counts[ratio.Whole] > 0 {
			s.Notes = append(slices.Clip(s.Notes), fmt.Sprintf("%s %.4f (%s over %s)", ratio.Name, ratio.Of(s.Counts), ratio.Part, ratio.Whole))
		}
	}
	return s
}
