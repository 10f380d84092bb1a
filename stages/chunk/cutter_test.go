package chunk

import (
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/stages"
)

// measure is a task that needs the column "large".
type measure struct {
	stages.Task
	rows, largest int64
}

func (*measure) Needs(int) []string { return []string{"large"} }

func (m *measure) Emit(_ int, batch arrow.Record) error {
	m.rows, m.largest = m.rows+batch.NumRows(), max(m.largest, columnar.Size(batch))
	return nil
}

func TestBatchesStayBounded(t *testing.T) {
	const size, chunks = 100_000, 200
	field := arrow.Field{Name: "large", Type: arrow.BinaryTypes.String}
	large := columnar.NewStrings([]int32{0, size}, []byte(strings.Repeat("x", size)), columnar.Validity{})
	batch := array.NewRecord(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{large}, 1)
	c, task := &cutter{output: arrow.Field{Name: "chunk", Type: field.Type}}, new(measure)
	err := c.emit(task, documents{Batch: stages.Batch{Record: batch}, texts: large.(*array.String)}, make([]piece, chunks))
	if err != nil || task.rows != chunks || task.largest > batchBytes+2*size {
		t.Errorf("gave %d rows in batches of up to %d bytes: %v", task.rows, task.largest, err)
	}
}
