package columnar

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// MaxNesting is the depth to which a file's types may nest.
const MaxNesting = 100

// EncodeSchema spells a schema as Parquet's ARROW:schema does: an IPC message in base64.
func EncodeSchema(schema *arrow.Schema) string {
	return base64.StdEncoding.EncodeToString(SchemaMessage(schema))
}

// SchemaMessage is the IPC message for a schema, with its marker and length.
func SchemaMessage(schema *arrow.Schema) []byte {
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
		panic(err) // Writing to memory cannot fail.
	}
	const endOfStream = 8
	return stream.Bytes()[:stream.Len()-endOfStream]
}

// DecodeSchema undoes EncodeSchema. The text may be damaged.
func DecodeSchema(text string) (*arrow.Schema, error) {
	message, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	return ParseSchemaMessage(message)
}

// ParseSchemaMessage undoes SchemaMessage. The message may be damaged.
func ParseSchemaMessage(message []byte) (schema *arrow.Schema, err error) {
	defer func() {
		if recover() != nil { // Flatbuffers reports a bad offset by panicking.
			schema, err = nil, errors.New("not an Arrow schema")
		}
	}()
	message = bytes.TrimPrefix(message, []byte{0xff, 0xff, 0xff, 0xff})
	message = message[4:][:binary.LittleEndian.Uint32(message)]
	checkSchemaSizes(message)
	reader, err := ipc.NewReaderFromMessageReader(oneMessage{ipc.NewMessage(memory.NewBufferBytes(message), memory.NewBufferBytes(nil))})
	if err != nil {
		return nil, err
	}
	return reader.Schema(), nil
}

type oneMessage struct{ message *ipc.Message }

func (m oneMessage) Message() (*ipc.Message, error) { return m.message, nil }
func (oneMessage) Retain()                          {}
func (oneMessage) Release()                         {}

// checkSchemaSizes panics on lengths and depths that the message cannot hold.
// Arrow would allocate and recurse for them unchecked.
func checkSchemaSizes(message []byte) {
	// Vtable slots, from Message.fbs and Schema.fbs.
	const header, schemaFields, schemaMetadata, fieldChildren, fieldMetadata = 8, 6, 8, 14, 16
	budget := len(message)
	var check func(table flatbuffers.Table, fields, metadata flatbuffers.VOffsetT, depth int)
	check = func(table flatbuffers.Table, fields, metadata flatbuffers.VOffsetT, depth int) {
		for _, slot := range []flatbuffers.VOffsetT{metadata, fields} {
			at := flatbuffers.UOffsetT(table.Offset(slot))
			if at == 0 {
				continue
			}
			if budget -= 4 * table.VectorLen(at); budget < 0 || depth > MaxNesting {
				panic("oversized")
			}
			for i := 0; slot == fields && i < table.VectorLen(at); i++ {
				child := table.Indirect(table.Vector(at) + flatbuffers.UOffsetT(4*i))
				check(flatbuffers.Table{Bytes: message, Pos: child}, fieldChildren, fieldMetadata, depth+1)
			}
		}
	}
	root := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
	var schema flatbuffers.Table
	root.Union(&schema, flatbuffers.UOffsetT(root.Offset(header)))
	check(schema, schemaFields, schemaMetadata, 0)
}
