package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// explainFull says of a full disk which folder is on it, and what to do.
func (r *run) explainFull(err error) error {
	var path string
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		path = failure.Path
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		path = failure.New
	}
	if path == "" || !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	place := "the folder " + filepath.Dir(path)
	if r.work != "" && (strings.HasPrefix(path, r.work) || within(r.work, path)) {
		place = "the work folder " + r.workDir()
	}
	for _, o := range r.claimed() {
		if strings.HasPrefix(path, o.beside("")) || within(o.path, path) {
			place = "the output " + o.Path
		}
	}
	return fmt.Errorf("the disk that holds %s is full; the work done is kept, so free some space and run the job again (%w)", place, err)
}

func within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
