package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"lodepipe/internal/onnx"
	"lodepipe/internal/workers"
)

// Backend turns token ids into a model's output. It is safe for concurrent use.
type Backend interface {
	// Run takes sequences of one length. It gives use each one's values, token
	// after token, which last only for the call.
	Run(ctx context.Context, sequences [][]int32, use func(sequence int, values []float32) error) error
	Close()
}

// Engine says what a model runs on.
type Engine struct{ CUDA bool }

// batchTokens bounds a batch. On a CPU, its activations should stay in the core's cache.
func (e Engine) batchTokens() int {
	if e.CUDA {
		return 16384
	}
	return 512
}

// onnxFiles names the graph and, if it keeps its weights beside it, that file.
func (s *Source) onnxFiles(ctx context.Context) ([]string, error) {
	for _, graph := range []string{"onnx/model.onnx", "model.onnx"} {
		var files []string
		for _, file := range []string{graph, graph + "_data", graph + ".data"} {
			found, err := s.Repo.Has(ctx, file)
			if err != nil {
				return nil, err
			}
			if found {
				files = append(files, file)
			} else if file == graph {
				break
			}
		}
		if files != nil {
			return files, nil
		}
	}
	return nil, fmt.Errorf("%s has neither onnx/model.onnx nor model.onnx; name an ONNX export of it, such as Xenova/all-MiniLM-L6-v2 is of all-MiniLM-L6-v2", s.Repo)
}

// openONNX returns the backend and the runtime's version.
func (s *Source) openONNX(ctx context.Context, files []string, engine Engine, choose func([]onnx.Output) (onnx.Output, error)) (Backend, string, error) {
	library, err := onnx.Find() // before a long download
	if err != nil {
		return nil, "", err
	}
	paths := make([]string, len(files))
	for i, file := range files {
		if paths[i], err = s.Repo.Path(ctx, file); err != nil {
			return nil, "", err
		}
	}
	session, err := onnx.Open(paths[0], onnx.Options{CUDA: engine.CUDA, Choose: choose, FirstPosition: s.config.firstPosition()})
	if err != nil {
		return nil, "", err
	}
	return session, "ONNX Runtime " + library.Version, nil
}

// group is a distinct sequence, and the rows that hold it.
type group struct {
	ids  []int32
	rows []int
}

// batches groups equal sequences, and cuts the groups into batches of one
// length. The longest come first, so that the workers finish together.
func batches(sequences [][]int32, budget int) [][]group {
	var order []int
	for row, ids := range sequences {
		if len(ids) > 0 {
			order = append(order, row)
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(len(sequences[b])-len(sequences[a]), slices.Compare(sequences[a], sequences[b]), a-b)
	})
	var all [][]group
	for start, end := 0, 0; start < len(order); start = end {
		ids := sequences[order[start]]
		for end < len(order) && slices.Equal(sequences[order[end]], ids) {
			end++
		}
		if last := len(all) - 1; last < 0 || len(all[last][0].ids) != len(ids) || (len(all[last])+1)*len(ids) > budget {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], group{ids, order[start:end]})
	}
	return all
}

// runAll runs every distinct sequence that is not empty once, on the pool.
func runAll(ctx context.Context, pool *workers.Pool, backend Backend, budget int, sequences [][]int32, use func(group, []float32) error) error {
	all := batches(sequences, budget)
	return pool.Each(ctx, len(all), func(_, i int) error {
		batch := make([][]int32, len(all[i]))
		for j, group := range all[i] {
			batch[j] = group.ids
		}
		return backend.Run(ctx, batch, func(j int, values []float32) error { return use(all[i][j], values) })
	})
}
