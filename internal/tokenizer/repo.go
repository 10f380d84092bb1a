package tokenizer

import (
	"context"
	"errors"
	"fmt"

	"lodepipe/internal/hub"
)

// LoadRepo loads a model's tokenizer, and downloads only the files that takes.
func LoadRepo(ctx context.Context, repo *hub.Repo, options Options) (*Tokenizer, error) {
	path, err := repo.Path(ctx, Files[0])
	if errors.Is(err, hub.ErrAbsent) {
		if path, err = repo.Path(ctx, Files[1]); errors.Is(err, hub.ErrAbsent) {
			return nil, fmt.Errorf("%s %s", repo, noTokenizer)
		}
		for _, file := range Files[2:] {
			if _, failure := repo.Path(ctx, file); !errors.Is(failure, hub.ErrAbsent) && failure != nil {
				return nil, failure
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return Load(path, options)
}
