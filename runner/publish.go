package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
)

// part is one file of an output.
type part struct {
	name   string
	pieces []storedPiece
}

type storedPiece struct {
	piece
	file string
}

// publish stages every output whole, and only then swaps them into place.
func (r *run) publish(ctx context.Context, outputs []*output) error {
	for _, o := range outputs {
		started := time.Now()
		if err := r.stage(ctx, o); err != nil {
			return fmt.Errorf("%s: %w", o.stage, err)
		}
		at := slices.IndexFunc(r.summary.Stages, func(s StageSummary) bool { return s.Name == o.stage })
		r.summary.Stages[at].Elapsed += time.Since(started)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, o := range outputs {
		// An interrupt no longer stops it: that would leave some outputs old and some new.
		if err := o.swap(context.WithoutCancel(ctx)); err != nil {
			return fmt.Errorf("%s: %w", o.stage, err)
		}
		summary := OutputSummary{Path: o.Path, Files: len(o.record.Files)}
		for _, file := range o.record.Files {
			summary.Rows, summary.Bytes = summary.Rows+file.Rows, summary.Bytes+file.Size
		}
		r.summary.Outputs = append(r.summary.Outputs, summary)
	}
	return nil
}

// stage joins an output's pieces into files beside the place where they will appear.
func (r *run) stage(ctx context.Context, o *output) error {
	s := r.sinks[o.Sink]
	previous, err := o.inspect(ctx)
	if err != nil {
		return err
	}
	if s.table.rows() == 0 && !o.AllowEmpty && slices.ContainsFunc(previous, func(f outputFile) bool { return f.Rows > 0 }) {
		return fmt.Errorf("this run has no rows for %s, which holds some; set `allow_empty: true` to replace them with none", o.Path)
	}
	parts := s.parts()
	o.record = outputRecord{Format: recordFormat, Version: r.Version, Job: r.plan.Name, Files: make([]outputFile, len(parts))}
	if o.Single {
		o.record.Replaces = previous
	}
	return r.pool.Each(ctx, len(parts), func(_, i int) (err error) {
		o.record.Files[i], err = r.join(ctx, s.Encoder, parts[i], filepath.Join(o.staging, parts[i].name))
		return err
	})
}

// parts deals the pieces, in order, to files. No rows still make one file, which holds the schema.
func (s *sink) parts() []part {
	parts := []part{{}}
	var size int64
	for _, m := range s.table.phase.manifests {
		for _, p := range m.Files[s.name].Pieces {
			if !s.Single && size > 0 && size+p.Bytes/2 > s.PartBytes {
				parts, size = append(parts, part{}), 0
			}
			last := &parts[len(parts)-1]
			last.pieces, size = append(last.pieces, storedPiece{p, m.path(s.name)}), size+p.Bytes
		}
	}
	// Other tools read parts in the order of their names as text.
	digits := max(5, len(fmt.Sprint(len(parts)-1)))
	for i := range parts {
		parts[i].name = fmt.Sprintf("part-%0*d%s", digits, i, s.Extension)
	}
	return parts
}

func (r *run) join(ctx context.Context, encoder columnar.Encoder, p part, path string) (outputFile, error) {
	result := outputFile{Name: p.name}
	pieces := make([]columnar.Piece, len(p.pieces))
	for i, stored := range p.pieces {
		pieces[i], result.Rows = stored.Piece, result.Rows+stored.Rows
	}
	header, err := encoder.Header()
	if err != nil {
		return result, err
	}
	footer, err := encoder.Footer(pieces)
	if err != nil {
		return result, err
	}
	w, err := r.Store.Create(ctx, path, storage.Durable)
	if err != nil {
		return result, err
	}
	defer w.Discard()
	_, err = w.Write(header)
	for i := 0; err == nil && i < len(p.pieces); i++ {
		err = p.pieces[i].appendTo(ctx, r.Store, w)
	}
	if err == nil {
		_, err = w.Write(footer)
	}
	if err == nil {
		err = w.Commit()
	}
	if err == nil {
		result.Size, result.Mark, err = mark(ctx, r.Store, path)
	}
	return result, err
}

func (p storedPiece) appendTo(ctx context.Context, store storage.Store, w storage.Writer) error {
	file, err := store.Open(ctx, p.file)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := w.Append(file, p.Offset, p.Bytes); err != nil {
		return err
	}
	return ctx.Err()
}
