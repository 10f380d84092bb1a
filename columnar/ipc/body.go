package ipc

import (
	"bytes"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"lodepipe/columnar"
	"lodepipe/columnar/textfile"
)

// The format's numbers for codecs, and ours for none.
const codecNone, codecLZ4, codecZstd = -1, 0, 1

// A compressed buffer may expand to this size, or else by textfile.MaxRatio.
const ratioFreeBytes = 1 << 30

// scanner reads the batches of one split.
type scanner struct {
	*contents
	file   columnar.File
	mutex  sync.Mutex
	loaded map[*shape]*dictionary
}

// dictionary is the values that the first blocks of a file give.
type dictionary struct {
	blocks int
	values arrow.Array
	sizes  []int
}

// node is one stored array.
type node struct {
	*shape
	rows, nulls int
	validity    buffer
	buffers     []buffer
	children    []*node
	dictionary  *dictionary
}

// buffer is a range of the file, until it is loaded.
type buffer struct {
	file           columnar.File
	offset, length int64
	codec          int8
	data           []byte
}

// body hands out a batch's nodes and buffers, which are listed depth first.
type body struct {
	message
	file                     columnar.File
	codec                    int8
	nodes, buffers, variadic []int64
}

// nodes returns the arrays of a record batch, without reading them.
func (s *scanner) nodes(m message, batch table, shapes []*shape) (nodes []*node, rows int) {
	b := body{m, s.file, codecNone, batch.words(batchNodes, nodeWords), batch.words(batchBuffers, bufferWords), batch.words(batchVariadic, 1)}
	if batch.has(batchCompression) {
		b.codec = batch.child(batchCompression).int8(compressionCodec)
		ensure(b.codec == codecLZ4 || b.codec == codecZstd, "its codec is neither lz4 nor zstd")
	}
	rows = int(batch.int64(batchRows))
	ensure(rows >= 0 && rows <= math.MaxInt32, "a batch has an impossible length")
	for _, shape := range shapes {
		n := b.node(shape)
		ensure(n.rows == rows, "a column and its batch differ in length")
		nodes = append(nodes, n)
	}
	ensure(len(b.nodes) == 0 && len(b.buffers) == 0, "a batch does not match the schema")
	return nodes, rows
}

func (s *scanner) batch(block batchBlock, columns []string) (wanted []*node, rows int) {
	m := readMessage(s.file, block.offset)
	nodes, rows := s.nodes(m, m.header, s.shapes)
	for _, name := range columns {
		wanted = append(wanted, nodes[s.schema.FieldIndices(name)[0]])
	}
	return wanted, rows
}

func (b *body) buffer() buffer {
	offset, length := b.buffers[0], b.buffers[1]
	b.buffers = b.buffers[bufferWords:]
	ensure(offset >= 0 && length >= 0 && length <= b.end-b.body-offset, "a buffer lies outside its message")
	return buffer{file: b.file, offset: b.body + offset, length: length, codec: b.codec}
}

func (b *body) node(s *shape) *node {
	n := &node{shape: s, rows: int(b.nodes[0]), nulls: int(b.nodes[1])}
	b.nodes = b.nodes[nodeWords:]
	ensure(n.rows >= 0 && n.rows < 1<<40, "an array has an impossible length")
	buffers := int64(1)
	switch s.stored.ID() {
	case arrow.NULL:
		n.nulls = 0 // It has no bitmap.
		return n
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		buffers = 0
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY:
		buffers = 2
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		buffers, b.variadic = 1+b.variadic[0], b.variadic[1:]
	}
	n.validity = b.buffer()
	for range buffers {
		n.buffers = append(n.buffers, b.buffer())
	}
	if s.stored.ID() != arrow.DICTIONARY {
		for _, child := range s.children {
			n.children = append(n.children, b.node(child))
		}
	}
	return n
}

// load reads what is needed to size any rows. Values that are not compressed stay in the file.
func (n *node) load(s *scanner, dictionaries int) {
	if n.nulls != 0 {
		n.validity.load()
		ensure(n.rows <= 8*len(n.validity.data) && n.rows-bitutil.CountSetBits(n.validity.data, 0, n.rows) == n.nulls, "a count of nulls is wrong")
	}
	_, fixed := n.stored.(arrow.FixedWidthDataType)
	_, views := n.stored.(arrow.BinaryViewDataType)
	coded := n.stored.ID() == arrow.DICTIONARY
	for i := range n.buffers {
		if b := &n.buffers[i]; b.codec != codecNone || views || coded || i == 0 && !fixed {
			b.load()
		}
	}
	if coded {
		n.dictionary = s.dictionary(n.shape, dictionaries)
	}
	for _, child := range n.children {
		child.load(s, dictionaries)
	}
}

// dictionary applies the replacements and additions in the file's first blocks.
func (s *scanner) dictionary(coded *shape, blocks int) *dictionary {
	s.mutex.Lock()
	d := s.loaded[coded]
	if d == nil {
		d = &dictionary{values: columnar.Nulls(coded.plain, 0)}
		s.loaded[coded] = d
	}
	s.mutex.Unlock()
	var pending []int
	for i := blocks - 1; i >= d.blocks; i-- {
		if block := s.dictionaries[i]; block.id == coded.id {
			if pending = append(pending, i); !block.delta {
				d.sizes = nil
				break
			}
		}
	}
	for _, i := range slices.Backward(pending) {
		m := readMessage(s.file, s.dictionaries[i].offset)
		nodes, rows := s.nodes(m, m.header.child(dictionaryData), coded.children)
		nodes[0].load(s, i)
		ensureFits(nodes[0].size(0, rows), "a dictionary")
		values := nodes[0].array(0, rows)
		if len(d.sizes) > 0 {
			var err error
			if values, err = array.Concatenate([]arrow.Array{d.values, values}, memory.DefaultAllocator); err != nil {
				panic(fault{err})
			}
		}
		d.values = values
		for row := range rows {
			d.sizes = append(d.sizes, nodes[0].size(row, row+1))
		}
	}
	d.blocks = blocks
	return d
}

var (
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	zstdReaders = sync.Pool{New: func() any {
		reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // The option is valid.
		return reader
	}}
)

func (b *buffer) load() {
	b.data = readAt(b.file, b.offset, b.length)
	if b.codec != codecNone && b.length > 0 {
		b.data = decompress(b.codec, int64(le.Uint64(b.data)), b.data[8:])
	}
	b.file = nil
}

func decompress(codec int8, size int64, data []byte) []byte {
	if size == -1 { // The writer left it as it was.
		return data
	}
	if size < 0 || size > max(ratioFreeBytes, textfile.MaxRatio*int64(len(data))) {
		refuse("a buffer of %d bytes claims to hold %d, past the limit of %d to 1: the file is damaged, or needs smaller batches", len(data), size, textfile.MaxRatio)
	}
	var reader io.Reader
	if codec == codecLZ4 {
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		r.Reset(bytes.NewReader(data))
		reader = r
	} else {
		r := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(r)
		ensure(r.Reset(bytes.NewReader(data)) == nil, "a buffer cannot be decompressed")
		reader = r
	}
	// Memory grows with what the data really gives, not with what it claims.
	out := bytes.NewBuffer(make([]byte, 0, min(size, 16*int64(len(data)))+bytes.MinRead))
	n, err := out.ReadFrom(io.LimitReader(reader, size+1))
	ensure(err == nil && n == size, "a buffer cannot be decompressed")
	return slices.Clip(out.Bytes())
}

func (b *buffer) slice(start, end int) []byte {
	if b.file == nil {
		return b.data[start:end:end]
	}
	ensure(0 <= start && start <= end && int64(end) <= b.length, "values lie outside their buffer")
	return readAt(b.file, b.offset+int64(start), int64(end-start))
}
