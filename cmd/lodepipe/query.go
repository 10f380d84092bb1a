package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/spf13/cobra"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
	"lodepipe/jobs"
	"lodepipe/runner"
	"lodepipe/stages/embed"
)

// query is a search of one output for one text. It runs as a job of its own, in a temporary folder.
type query struct {
	path, text, column, model string
	rows, cellWidth           int
}

// maxQueryRows is the greatest k of a search.
const maxQueryRows = 1_000_000

func queryCommand() *cobra.Command {
	var q query
	command := &cobra.Command{
		Use:   "query PATH TEXT",
		Short: "Print the rows of an embedded output that are nearest to a text",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usagef("query takes a path and a text (put the text in quotes), but got %s", counted(len(args), "argument"))
			}
			if q.rows < 1 || q.rows > maxQueryRows || q.cellWidth < 1 {
				return usagef("--rows must be from 1 to %d, and --width 1 or more", maxQueryRows)
			}
			q.path, q.text = args[0], args[1]
			return q.run(command.Context())
		},
	}
	command.Flags().IntVarP(&q.rows, "rows", "n", 10, "how many rows to print")
	command.Flags().IntVar(&q.cellWidth, "width", 72, "how many characters of a value to print")
	command.Flags().StringVar(&q.column, "column", "", "the `name` of the vectors to search, if there are several")
	command.Flags().StringVar(&q.model, "model", "", "where the model's `folder` is now, if the vectors were made from one")
	return command
}

func (q query) run(ctx context.Context) error {
	env := thoroughEnv(strings.Clone)
	corpus, err := jobs.Read(ctx, env, q.path, nil)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "lodepipe-query-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	spec, headings, err := q.job(ctx, corpus.Outputs[0].Table.Schema, folder)
	if err != nil {
		return err
	}
	settings := runner.Settings{Workers: runtime.GOMAXPROCS(0), Memory: defaultMemory(), WorkDir: folder, Store: env.Store, Log: env.Log}
	summary, err := runner.Run(ctx, spec, settings)
	if problems, ok := errors.AsType[jobs.Problems](err); ok {
		// The job's file is gone by the time that the user reads this.
		return fmt.Errorf("%s cannot be searched: %s", q.path, problems[0].Message)
	} else if err != nil {
		return err
	}
	found, err := jobs.Read(ctx, env, summary.Outputs[0].Path, nil)
	if err != nil {
		return err
	}
	rows, err := firstRows(ctx, env.Pool, found.Outputs[0].Table, q.rows)
	for _, row := range rows {
		score, _ := strconv.ParseFloat(row[0], 64)
		row[0] = fmt.Sprintf("%.4f", score)
	}
	printRows(headings, rows, q.cellWidth)
	return err
}

// job returns the job, and the headings of what it writes.
func (q query) job(ctx context.Context, schema *arrow.Schema, folder string) (*jobs.Spec, []string, error) {
	embedded := slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool {
		return f.Metadata.FindKey(embed.KeyDimension) < 0 || f.Name != cmp.Or(q.column, f.Name)
	})
	if len(embedded) == 0 {
		return nil, nil, q.noVectors(schema)
	} else if len(embedded) > 1 {
		return nil, nil, usagef("%s has the vectors %s; choose with --column", q.path, strings.Join(columnar.Names(arrow.NewSchema(embedded, nil)), ", "))
	}
	embedding, err := q.embedding(embedded[0].Metadata.ToMap())
	if err != nil {
		return nil, nil, err
	}
	// The columns travel under numbers, so that none clashes with the search's own.
	headings, written, brought := []string{"score"}, []string{"score"}, map[string]string{}
	for i, field := range schema.Fields() {
		if _, isList := field.Type.(arrow.ListLikeType); !isList {
			name := fmt.Sprint("c", i)
			headings, written, brought[name] = append(headings, field.Name), append(written, name), field.Name
		}
	}
	type object = map[string]any
	question, specPath := filepath.Join(folder, "query.jsonl"), filepath.Join(folder, "query.yaml")
	for path, content := range map[string]object{question: {"text": q.text}, specPath: {"stages": []object{
		{"name": "corpus", "read": object{"path": q.path}},
		{"read": object{"path": question}},
		{"embed": embedding},
		{"search": object{"against": "corpus", "against_column": embedded[0].Name, "scorer": "cosine", "k": q.rows, "doc_columns": brought}},
		{"write": object{"path": filepath.Join(folder, "found.parquet"), "columns": written}},
	}}} {
		data, err := json.Marshal(content)
		if path == specPath {
			data = []byte(strings.ReplaceAll(string(data), "${", "$${"))
		}
		if err == nil {
			err = storage.Put(ctx, storage.Local{}, path, data, storage.Scratch)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	spec, err := jobs.Load(specPath, nil)
	return spec, headings, err
}

// noVectors says why no column can be searched.
func (q query) noVectors(schema *arrow.Schema) error {
	for _, field := range schema.Fields() {
		if err := columnar.CheckSpaces(field, field); err != nil && field.Name == cmp.Or(q.column, field.Name) {
			return fmt.Errorf("%s: %w; query the files of one model", q.path, err)
		}
	}
	column := "column"
	if q.column != "" {
		column += " " + strconv.Quote(q.column)
	}
	return fmt.Errorf("%s has no %s that records its model; query searches what one `embed` stage wrote", q.path, column)
}

// embedding gives the options of `embed` that put a query among a column's vectors.
func (q query) embedding(record map[string]string) (map[string]any, error) {
	// A hub model's digest is its commit. A folder's is shorter, and the search refuses one that has changed since.
	const commitDigits = 40
	if format, later := record["lodepipe.format"]; later {
		return nil, fmt.Errorf("%s describes its vectors in format %s, but this lodepipe reads format 1; upgrade to search it", q.path, format)
	}
	model := cmp.Or(q.model, record[embed.KeyModel])
	options := map[string]any{"model": model, "prompt": record[embed.KeyQueryPrompt], "max_length": record[embed.KeyMaxLength]}
	if digest := record[embed.KeyDigest]; len(digest) == commitDigits {
		if options["revision"] = digest; q.model != "" {
			return nil, usagef("%s was made with the hub model %s; remove --model", q.path, record[embed.KeyModel])
		}
	} else if _, err := os.Stat(model); err != nil {
		return nil, fmt.Errorf("%s was made with the model in a folder, but %s is not here; say where it is with --model", q.path, model)
	} else {
		options["backend"] = record[embed.KeyBackend]
	}
	if pooling := record[embed.KeyPooling]; !strings.Contains(pooling, "+") {
		options["pooling"] = pooling
	}
	return options, nil
}
