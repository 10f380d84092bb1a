package columnar

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// WriteBlock writes one batch as an Arrow IPC stream.
func WriteBlock(w io.Writer, batch arrow.Record) error {
	stream := ipc.NewWriter(w, ipc.WithSchema(batch.Schema()))
	if err := stream.Write(batch); err != nil {
		return err
	}
	return stream.Close()
}

// ReadBlock returns the batch that WriteBlock wrote with this schema. The batch keeps data.
func ReadBlock(data []byte, schema *arrow.Schema) (arrow.Record, error) {
	stream, err := ipc.NewReaderFromMessageReader(&blockMessages{data: data})
	if err != nil {
		return nil, err
	}
	batch, err := stream.Read()
	if err != nil {
		return nil, err
	}
	return array.NewRecord(schema, batch.Columns(), batch.NumRows()), nil
}

// blockMessages gives a block's schema and batch, without the copy that Arrow's own reader makes.
type blockMessages struct {
	data []byte
}

func (b *blockMessages) Message() (*ipc.Message, error) {
	// Each message is a marker, a length and that much metadata. The batch's body runs on to the end.
	const prefix = 8
	if len(b.data) < prefix || int(binary.LittleEndian.Uint32(b.data[4:])) > len(b.data)-prefix {
		return nil, io.ErrUnexpectedEOF
	}
	end := prefix + int(binary.LittleEndian.Uint32(b.data[4:]))
	meta := b.data[prefix:end]
	b.data = b.data[end:]
	return ipc.NewMessage(memory.NewBufferBytes(meta), memory.NewBufferBytes(b.data)), nil
}

func (*blockMessages) Retain()  {}
func (*blockMessages) Release() {}
