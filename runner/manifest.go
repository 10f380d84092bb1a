package runner

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/zeebo/xxh3"

	"lodepipe/columnar"
	"lodepipe/columnar/storage"
	"lodepipe/stages"
)

// manifest is the record of a finished task. It is written after the task's files.
type manifest struct {
	// Fed is the number of rows that the task was given.
	Fed int64 `json:"fed"`
	// Read splits those rows by file, for a source.
	Read []stages.FileRows `json:"read,omitempty"`
	// Rows is by table key, Files by spill or sink name, and the others by stage.
	Rows   map[string]int64            `json:"rows"`
	Files  map[string]taskFile         `json:"files"`
	Counts map[string]map[string]int64 `json:"counts"`
	Busy   map[string]time.Duration    `json:"busy"`

	// prefix begins the path of each of the task's files.
	prefix string
}

// taskFile is a spill's blocks, ordered by part, or a sink's pieces, end to end.
type taskFile struct {
	Size   int64   `json:"size"`
	Sum    uint64  `json:"sum"`
	Blocks []block `json:"blocks,omitempty"`
	Pieces []piece `json:"pieces,omitempty"`
}

// block is one batch, as an Arrow IPC stream.
type block struct {
	Part   int   `json:"p"`
	Offset int64 `json:"o"`
	Length int64 `json:"l"`
	Rows   int64 `json:"r"`
}

// piece is encoded rows of an output.
type piece struct {
	columnar.Piece
	Offset int64 `json:"offset"`
	// Folder is the partition that it belongs to.
	Folder string `json:"folder,omitempty"`
}

func (m *manifest) path(name string) string { return m.prefix + "." + name }

func (m *manifest) commit(ctx context.Context, store storage.Store) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return storage.Put(ctx, store, m.path("json"), data, storage.Scratch)
}

// loadManifest returns nil unless the task is done and its files are whole.
// Scratch files are not synced, so after a power cut they may not be.
func loadManifest(ctx context.Context, store storage.Store, prefix string) (*manifest, error) {
	m := &manifest{prefix: prefix}
	data, err := storage.ReadAll(ctx, store, m.path("json"))
	whole := err == nil && json.Unmarshal(data, m) == nil
	for name, file := range m.Files {
		if whole {
			whole, err = file.matches(ctx, store, m.path(name))
		}
	}
	if !whole {
		m = nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return m, err
}

func (f taskFile) matches(ctx context.Context, store storage.Store, path string) (bool, error) {
	file, err := store.Open(ctx, path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	hash := xxh3.New()
	_, err = io.Copy(hash, io.NewSectionReader(file, 0, file.Size()))
	return err == nil && file.Size() == f.Size && hash.Sum64() == f.Sum, err
}

// taskWriter writes a taskFile.
type taskWriter struct {
	taskFile
	file   storage.Writer
	buffer *bufio.Writer
	hash   *xxh3.Hasher
}

func newTaskWriter(ctx context.Context, store storage.Store, path string) (*taskWriter, error) {
	file, err := store.Create(ctx, path, storage.Scratch)
	if err != nil {
		return nil, err
	}
	return &taskWriter{file: file, buffer: bufio.NewWriterSize(file, 64<<10), hash: xxh3.New()}, nil
}

func (w *taskWriter) Write(data []byte) (int, error) {
	w.Size += int64(len(data))
	_, _ = w.hash.Write(data)
	return w.buffer.Write(data)
}

func (w *taskWriter) commit() error {
	w.Sum = w.hash.Sum64()
	if err := w.buffer.Flush(); err != nil {
		return err
	}
	return w.file.Commit()
}
