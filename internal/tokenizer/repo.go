package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"lodepipe/internal/hub"
)

// Open loads a tokenizer from a file, a folder or a hub name. log hears of slow downloads.
func Open(ctx context.Context, name, revision string, log func(string), options Options) (*Tokenizer, error) {
	info, err := os.Stat(name)
	// A mistyped file name is not sent to the hub.
	if err == nil && !info.IsDir() || err != nil && slices.Contains([]string{".json", ".txt", ".model", ".tiktoken"}, filepath.Ext(name)) {
		if revision != "" {
			return nil, fmt.Errorf("%s is a file, so it has no `revision`", name)
		}
		return Load(name, options)
	}
	repo, err := hub.Open(ctx, name, revision, log)
	if err != nil {
		return nil, err
	}
	return LoadRepo(ctx, repo, options)
}

// LoadRepo loads a model's tokenizer, and downloads only the files that takes.
func LoadRepo(ctx context.Context, repo *hub.Repo, options Options) (*Tokenizer, error) {
	path, err := repo.Path(ctx, files[0])
	var settings []string
	if errors.Is(err, hub.ErrAbsent) {
		if path, err = repo.Path(ctx, files[1]); errors.Is(err, hub.ErrAbsent) {
			return nil, fmt.Errorf("%s %s", repo, noTokenizer)
		}
		settings = files[2:]
	} else if options.AsTransformers {
		settings = files[2:3]
	}
	if err != nil {
		return nil, err
	}
	for _, file := range settings {
		if _, err := repo.Path(ctx, file); err != nil && !errors.Is(err, hub.ErrAbsent) {
			return nil, err
		}
	}
	return Load(path, options)
}
