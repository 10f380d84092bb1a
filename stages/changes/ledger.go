package changes

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/columnar/ipc"
	"lodepipe/columnar/published"
	"lodepipe/columnar/storage"
	"lodepipe/internal/workers"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// A ledger's parts are Arrow IPC files with these columns, and then the key's, each after keyPrefix.
const (
	rowHigh      = "row_high"
	rowLow       = "row_low"
	folderColumn = "folder"
	stateColumn  = "state"
	keyPrefix    = "key:"

	// partExtension carries the format's version.
	partExtension = ".v1"
	partBytes     = 256 << 20
)

// state is what a run said of a key.
type state = int8

const (
	same state = iota
	added
	changed
	deleted
)

var (
	stateNames  = []string{added: "added", changed: "changed", deleted: "deleted"}
	stateField  = arrow.Field{Name: stateColumn, Type: arrow.PrimitiveTypes.Int8}
	folderField = arrow.Field{Name: folderColumn, Type: arrow.BinaryTypes.String}
)

// ledger is what earlier runs left for this one to compare with.
type ledger struct {
	// output and path are the real paths of the output and of its ledger.
	output, path string
	parts        []storage.Entry
	// unfinished says that the run which wrote it did not reach its end, so its changes may or may not have been applied.
	unfinished bool
	// folders are the output's partitions, in its listing's order.
	folders []string
}

func findLedger(ctx context.Context, store storage.Store, output string) (l ledger, err error) {
	if l.output, err = storage.RealPath(output); err != nil {
		return l, err
	}
	l.path = storage.Join(storage.Dir(l.output), "."+storage.Base(l.output)+stages.LedgerSuffix)
	entries, missing, err := published.List(ctx, store, l.path)
	if len(missing) > 0 {
		err = fmt.Errorf("%s, which held keys of the previous output, is missing; run the job again, or delete %s to start afresh", missing[0], l.path)
	}
	if err != nil || len(entries) == 0 {
		return l, err
	}
	for _, entry := range entries {
		switch name := storage.Base(entry.Path); {
		case isMark(entry):
			if l.unfinished, err = isUnfinished(ctx, store, entry.Path); err != nil {
				return l, err
			}
		case !strings.HasPrefix(name, published.PartPrefix):
		case filepath.Ext(name) != partExtension:
			return l, fmt.Errorf("%s is in a format that this lodepipe does not know; upgrade it", entry.Path)
		default:
			l.parts = append(l.parts, entry)
		}
	}
	files, _, err := published.List(ctx, store, l.output)
	if err != nil {
		return l, err
	}
	// Deleting an output starts afresh.
	if len(files) == 0 && !l.unfinished {
		l.parts = nil
	}
	for _, file := range files {
		if folder, inside := storage.Within(l.output, storage.Dir(file.Path)); inside && folder != "." && strings.HasPrefix(storage.Base(file.Path), published.PartPrefix) {
			l.folders = append(l.folders, folder)
		}
	}
	l.folders = slices.Compact(l.folders)
	return l, nil
}

// isUnfinished follows a ledger's mark to its job's first ledger, which alone says that the run finished.
func isUnfinished(ctx context.Context, store storage.Store, mark string) (bool, error) {
	first, err := storage.ReadAll(ctx, store, mark)
	if err != nil {
		return false, err
	}
	path := string(first)
	if !storage.IsURL(path) && !filepath.IsAbs(path) {
		path = storage.Join(storage.Dir(mark), path)
	}
	entries, _, err := published.List(ctx, store, path)
	return len(entries) == 0 || slices.ContainsFunc(entries, isMark), err
}

func isMark(entry storage.Entry) bool {
	return strings.HasPrefix(storage.Base(entry.Path), stages.Unfinished)
}

func (l ledger) identity() string {
	id := fmt.Appendf(nil, "%t %q", l.unfinished, l.folders)
	for _, part := range l.parts {
		id = fmt.Appendln(id, part.Path, part.Size, part.Modified.UnixNano())
	}
	return string(id)
}

// confirm looks again once the output is locked.
func (l ledger) confirm(ctx context.Context, store storage.Store) error {
	now, err := findLedger(ctx, store, l.output)
	if err == nil && now.identity() != l.identity() {
		err = fmt.Errorf("%s was replaced while this run was starting; run the job again", l.output)
	}
	return err
}

// use opens one part for the length of a call.
func (l ledger) use(ctx context.Context, store storage.Store, part int, read func(storage.File) error) error {
	file, err := store.Open(ctx, l.parts[part].Path)
	if err == nil {
		defer file.Close()
		err = read(file)
	}
	if err != nil {
		return fmt.Errorf("the previous output's keys, in %s: %w", l.parts[part].Path, err)
	}
	return nil
}

func (l ledger) inspect(ctx context.Context, env stages.Env) ([]*columnar.Layout, error) {
	layouts := make([]*columnar.Layout, len(l.parts))
	for i := range layouts {
		err := l.use(ctx, env.Store, i, func(file storage.File) (err error) {
			layouts[i], err = ipc.Decoder{}.Inspect(ctx, file, columnar.Inspection{SplitBytes: 32 << 20, Pool: env.Pool})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return layouts, nil
}

// table reads the ledger under this run's key types, with each key's hash.
func (d *diff) table(store storage.Store, layouts []*columnar.Layout) *stages.Table {
	schema := arrow.NewSchema(slices.Concat(keyed.Words(keyed.High, keyed.Low), d.entries.Fields()), nil)
	source := &stages.Source{Derived: true, Ledger: true}
	for part, layout := range layouts {
		for _, split := range layout.Splits {
			scan := func(ctx context.Context, pool *workers.Pool, _ []string, emit func(int, arrow.Record) error) error {
				yield := func(batch arrow.Record) error {
					batch, err := columnar.Conform(batch, d.entries)
					if err != nil {
						return err
					}
					return emit(0, keyed.Record(schema, keyed.Hash(batch, columnar.Names(d.stored)), batch.Columns()))
				}
				return d.use(ctx, store, part, func(file storage.File) error {
					return layout.Scan(ctx, file, columnar.Scan{Split: split, Columns: columnar.Names(layout.Schema), Pool: pool, Yield: yield})
				})
			}
			source.Shards = append(source.Shards, stages.Shard{ID: fmt.Sprintln(part, split), Scan: scan})
		}
	}
	if len(source.Shards) == 0 {
		source.Shards = []stages.Shard{source.First(0)}
	}
	// The shards state no size, which would change how this run's rows are dealt, and so void the work of a crashed run.
	source.Shards[0].ID += d.identity()
	return &stages.Table{Schema: schema, Source: source}
}
