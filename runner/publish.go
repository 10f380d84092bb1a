package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// publish swaps the staged outputs into place. All that can be refused or can fill a disk comes before the first swap.
func (r *run) publish(ctx context.Context) error {
	origin := r.origin()
	for _, o := range r.outputs {
		if err := r.approve(ctx, o, origin); err != nil {
			return fmt.Errorf("%s: %w", o.stage, err)
		}
	}
	if err := r.markLedgers(ctx); err != nil {
		return err
	}
	if err := r.stageReport(ctx, true); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, o := range r.outputs {
		// An interrupt no longer stops it: that would leave some outputs old and some new.
		if err := o.swap(context.WithoutCancel(ctx)); err != nil {
			return fmt.Errorf("%s: %w", o.stage, err)
		}
		if !o.Ledger {
			r.summary.Outputs = append(r.summary.Outputs, o.summarize())
		}
	}
	// The report comes last, since it says that the outputs are published.
	return r.swapReport(ctx)
}

func (o *output) summarize() OutputSummary {
	summary := OutputSummary{Path: o.Path, Files: len(o.staged), Kept: len(o.kept)}
	for _, file := range o.staged {
		summary.Rows, summary.Bytes = summary.Rows+file.Rows, summary.Bytes+file.Size
	}
	return summary
}

// approve looks again at what an output will replace, since hours may have passed, and stages its record.
func (r *run) approve(ctx context.Context, o *output, origin *Origin) error {
	previous, err := o.inspect(ctx)
	if err != nil {
		return err
	}
	if !o.Single {
		if err := o.keepPartitions(ctx, previous); err != nil {
			return err
		}
	}
	files := slices.Concat(o.staged, o.kept)
	hasRows := func(f outputFile) bool { return f.Rows > 0 }
	if !o.AllowEmpty && slices.ContainsFunc(previous, hasRows) && !slices.ContainsFunc(files, hasRows) {
		return fmt.Errorf("this run has no rows for %s, which holds some; set `allow_empty: true` to replace them with none", o.Path)
	}
	o.record = outputRecord{Format: recordFormat, Version: r.release(), Job: r.plan.Redact(r.plan.Name), Files: files, Origin: origin}
	if o.Single {
		o.record.Files[0].Name, o.record.Replaces = r.plan.Redact(filepath.Base(o.path)), previous
	}
	return o.stageRecord(ctx)
}
