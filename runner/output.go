package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"lodepipe/columnar/storage"
	"lodepipe/jobs"
	"lodepipe/stages"
)

const (
	recordFormat = 2
	// folderRecord starts with an underscore, so dataset readers pass over it.
	folderRecord = "_lodepipe.json"
)

// desktopFiles appear in any folder that someone has looked at.
var desktopFiles = []string{".DS_Store", "Thumbs.db", "desktop.ini"}

// outputRecord says which files lodepipe wrote. It lies in an output folder, or beside a single file.
type outputRecord struct {
	Format  int          `json:"format"`
	Version string       `json:"lodepipe"`
	Job     string       `json:"job"`
	Files   []outputFile `json:"files"`
	// Replaces is a single file's predecessor, which stays if a crash follows the writing of the record.
	Replaces []outputFile `json:"replaces,omitempty"`
	// Origin is absent from format 1, and from a report's record.
	Origin *Origin `json:"origin,omitempty"`
}

type outputFile struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	Size int64  `json:"size"`
	Mark string `json:"mark"`
}

// output is the place where a sink is published.
type output struct {
	*stages.Sink
	stage string
	store storage.Store
	// path is absolute and has no symbolic links. staging is a hidden folder beside it.
	path, staging string
	// staged are this run's files, and kept those of earlier partitions.
	staged, kept []outputFile
	record       outputRecord
}

func findOutputs(plan *jobs.Plan, store storage.Store) ([]*output, error) {
	var outputs []*output
	for _, stage := range plan.Stages {
		for _, planned := range stage.Sinks {
			o, err := newOutput(planned, stage.Name, store)
			if err != nil {
				return nil, err
			}
			outputs = append(outputs, o)
		}
	}
	return outputs, nil
}

func newOutput(planned *stages.Sink, stage string, store storage.Store) (*output, error) {
	path, err := storage.RealPath(planned.Path)
	o := &output{Sink: planned, stage: stage, store: store, path: path}
	o.staging = o.beside("-new")
	return o, err
}

func (o *output) beside(suffix string) string {
	return filepath.Join(filepath.Dir(o.path), "."+filepath.Base(o.path)+".lodepipe"+suffix)
}

func (o *output) recordPath() string {
	if o.Single {
		return o.beside(".json")
	}
	return filepath.Join(o.path, folderRecord)
}

// claim locks the output for this run, and refuses before any work what could not be published.
func (o *output) claim(ctx context.Context) (release func(), err error) {
	if storage.IsMountPoint(o.path) {
		return nil, fmt.Errorf("%s: %s is a mount point, such as a container's volume, which cannot be replaced in one step; mount the folder above the output, or write to a path inside this one", o.stage, o.Path)
	}
	unlock, err := o.store.Lock(ctx, o.beside("-lock"))
	if errors.Is(err, storage.ErrLocked) {
		return nil, fmt.Errorf("%s: %s: %w; wait for that run to end, or stop it", o.stage, o.Path, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", o.stage, o.Path, err)
	}
	release = func() {
		// The next run deletes what this leaves.
		_ = o.store.Delete(context.WithoutCancel(ctx), o.staging)
		unlock()
	}
	var previous []outputFile
	if err = o.tidy(ctx); err == nil {
		previous, err = o.inspect(ctx)
	}
	if err == nil {
		err = o.checkPartitionKeys(previous)
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("%s: %w", o.stage, err)
	}
	return release, nil
}

// inspect returns the files that publishing would replace, or says why it may not.
func (o *output) inspect(ctx context.Context) ([]outputFile, error) {
	entries, err := o.store.List(ctx, o.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	switch isFile := len(entries) == 1 && entries[0].Path == o.path; {
	case o.Single && !isFile:
		return nil, fmt.Errorf("%s is a folder, but its extension asks for one file; choose another path", o.Path)
	case !o.Single && isFile:
		return nil, fmt.Errorf("%s is a file, but a path without a format's extension is a folder of parts; choose another path", o.Path)
	}
	record, err := o.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string][]outputFile{}
	for _, file := range slices.Concat(record.Files, record.Replaces) {
		known[file.Mark] = append(known[file.Mark], file)
	}
	var files []outputFile
	for _, entry := range entries {
		if !o.Single && (entry.Path == o.recordPath() || o.Ledger && filepath.Base(entry.Path) == stages.Unfinished || slices.Contains(desktopFiles, filepath.Base(entry.Path))) {
			continue
		}
		_, mark, err := mark(ctx, o.store, entry.Path)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(known[mark], func(f outputFile) bool { return o.Single || filepath.Join(o.path, f.Name) == entry.Path })
		switch {
		case at >= 0:
			files = append(files, known[mark][at])
		case !o.Single:
			return nil, fmt.Errorf("the folder %s holds %s, which lodepipe did not write or which has been edited; move that file or choose another path", o.Path, entry.Path)
		case o.Table == nil:
			return nil, fmt.Errorf("%s exists, and lodepipe did not write it or it has been edited; move it or choose another path", o.Path)
		case !o.Overwrite:
			return nil, fmt.Errorf("%s exists, and lodepipe did not write it or it has been edited; move it, choose another path or set `overwrite: true`", o.Path)
		}
	}
	return files, nil
}

// tidy clears what a killed run left beside the output, and puts back a folder that it had moved aside.
func (o *output) tidy(ctx context.Context) error {
	aside := storage.Aside(o.staging)
	_, err := o.store.Children(ctx, o.path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = o.store.Children(ctx, aside); err == nil {
			err = o.store.Swap(ctx, aside, o.path)
		}
	} else if err == nil {
		err = o.store.Delete(ctx, aside)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return o.store.Delete(ctx, o.staging)
}

// stageRecord writes the record among the staged files, so that swapping needs no room on the disk.
func (o *output) stageRecord(ctx context.Context) error {
	data, err := json.MarshalIndent(o.record, "", "  ")
	if err != nil {
		return err
	}
	return storage.Put(ctx, o.store, filepath.Join(o.staging, folderRecord), data, storage.Durable)
}

// swap puts the staged output in place. A single file's record goes first.
func (o *output) swap(ctx context.Context) error {
	if !o.Single {
		return o.store.Swap(ctx, o.staging, o.path)
	}
	if err := o.store.Swap(ctx, filepath.Join(o.staging, folderRecord), o.recordPath()); err != nil {
		return err
	}
	return o.store.Swap(ctx, filepath.Join(o.staging, o.staged[0].Name), o.path)
}

// mark recognizes a file by its size and both its ends. Unlike a time, that survives a copy.
func mark(ctx context.Context, store storage.Store, path string) (size int64, mark string, err error) {
	file, err := store.Open(ctx, path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	size = file.Size()
	end, hash := min(size, 64<<10), xxh3.NewSeed(uint64(size))
	_, err = io.Copy(hash, io.MultiReader(io.NewSectionReader(file, 0, end), io.NewSectionReader(file, size-end, end)))
	return size, fmt.Sprintf("%016x", hash.Sum64()), err
}
