package tokenizer

import (
	"context"
	"errors"
	"fmt"

	"lodepipe/internal/hub"
)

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
