package parquet

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// pageBuffer is recycled, since clearing fresh memory costs as much as encoding floats.
type pageBuffer struct{ bytes []byte }

var pageBuffers = sync.Pool{New: func() any { return new(pageBuffer) }}

// newPageBuffer returns an empty buffer with room for size bytes.
func newPageBuffer(size int) *pageBuffer {
	b := pageBuffers.Get().(*pageBuffer)
	b.bytes = slices.Grow(b.bytes[:0], size)
	return b
}

func (b *pageBuffer) free() { pageBuffers.Put(b) }

// writePage is a version 1 data page, which every reader knows, on its way from rows to bytes.
type writePage struct {
	chunk   *writeChunk
	ordinal int
	spans   []rowSpan

	// Set by prepare.
	levels         []byte
	entries, count int
	values         []valueRun
	plainSize      int
	bounds         []valueRun // the lowest and highest value
	distinct       *valueSet  // nil if the values hardly repeat
	numbers        *pageBuffer

	// renumber takes a number in distinct to one in the chunk's dictionary. A plain page has none.
	renumber []int32

	packed packedPage
}

func (p *writePage) prepare() error {
	leaf := p.chunk.leaf
	if err := p.shred(); err != nil {
		return fmt.Errorf("column %q cannot be written to Parquet: %w", leaf.names[0], err)
	}
	for _, run := range p.values {
		p.count += run.count(leaf.width)
		p.plainSize += run.plainSize()
	}
	if leaf.physical != format.Boolean && !p.chunk.gaveUp(p.ordinal) && !p.findDistinct() {
		p.chunk.giveUp(p.ordinal)
	}
	// No reader skips rows by the bounds of a list's items.
	if leaf.order == nil || leaf.maxRep > 0 || p.count == 0 {
		return nil
	}
	values := p.values
	if p.distinct != nil {
		values = []valueRun{p.distinct.values}
	}
	if low, high, ok := leaf.order.extremes(values); ok {
		p.bounds = []valueRun{{low, []int32{0, int32(len(low))}}, {high, []int32{0, int32(len(high))}}}
	}
	return nil
}

func (p *writePage) shred() (err error) {
	defs, reps := newPageBuffer(0), newPageBuffer(0)
	defer defs.free()
	defer reps.free()
	s := shredder{leaf: p.chunk.leaf, defs: defs.bytes, reps: reps.bytes}
	for _, span := range p.spans {
		if err := s.walk(0, span.data, span.start, span.end, 0, 0, 0); err != nil {
			return err
		}
	}
	if err := s.flush(); err != nil {
		return err
	}
	defs.bytes, reps.bytes = s.defs, s.reps
	p.entries, p.values = s.entries, s.values
	if p.levels, err = appendLevels(nil, s.reps, s.leaf.maxRep); err != nil {
		return err
	}
	p.levels, err = appendLevels(p.levels, s.defs, s.leaf.maxDef)
	return err
}

// findDistinct numbers the page's values, unless they show that a dictionary will not pay.
func (p *writePage) findDistinct() bool {
	// If nearly all of a sample is distinct, the column has too many values for a dictionary.
	const sample, block = 4096, 256
	set, buffer := newValueSet(p.chunk.leaf.width), newPageBuffer(4*p.count)
	numbers, seen := arrow.GetData[int32](buffer.bytes[:4*p.count]), 0
	for _, run := range p.values {
		for start, count := 0, run.count(set.width); start < count; start += block {
			n := min(block, count-start)
			set.number(numbers[seen:seen+n], &run, start)
			seen += n
			// Lists of hashed indices repeat too often for that test, yet too seldom to gain.
			scattered := p.chunk.leaf.maxRep > 0 && set.width == 4 && seen >= 8*sample && len(set.keys) > seen/2
			if (seen >= sample && len(set.keys) > seen-seen/32) || scattered || set.values.plainSize() > dictionaryBytes*3/4 {
				buffer.free()
				return false
			}
		}
	}
	p.distinct, p.numbers = set, buffer
	return true
}

func (p *writePage) pack() (err error) {
	body := newPageBuffer(len(p.levels) + p.plainSize)
	body.bytes = append(body.bytes, p.levels...)
	encoding := format.Plain
	if p.renumber != nil {
		encoding = format.RLEDictionary
		if body.bytes, err = p.appendNumbers(body.bytes); err != nil {
			return err
		}
	} else {
		body.bytes = appendPlain(body.bytes, p.chunk.leaf.physical, p.values...)
	}
	if p.numbers != nil {
		p.numbers.free()
	}
	p.packed, err = packPage(p.chunk.codec, body, format.PageHeader{
		Type: format.DataPage,
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(p.entries), Encoding: encoding,
			DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: int64(p.entries - p.count)},
		}),
	})
	return err
}

func (p *writePage) appendNumbers(dst []byte) (_ []byte, err error) {
	numbers, renumber := arrow.GetData[int32](p.numbers.bytes[:4*p.count]), p.renumber
	for i, number := range numbers {
		numbers[i] = renumber[number]
	}
	width := max(1, bits.Len(uint(p.chunk.dictionarySize-1)))
	encoded := newPageBuffer(0)
	defer encoded.free()
	encoded.bytes, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(encoded.bytes, numbers)
	return append(append(dst, byte(width)), encoded.bytes...), err
}

// packedPage is a page as it stands in the file.
type packedPage struct {
	header  []byte
	body    *pageBuffer
	rawSize int
}

// packPage takes over body, and completes the header.
func packPage(codec compress.Codec, body *pageBuffer, header format.PageHeader) (page packedPage, err error) {
	page = packedPage{body: body, rawSize: len(body.bytes)}
	if page.rawSize > math.MaxInt32/8*6 {
		return page, fmt.Errorf("a row of about %d bytes is too large for a Parquet page", page.rawSize)
	}
	if codec.CompressionCodec() != format.Uncompressed {
		defer body.free()
		page.body = newPageBuffer(0)
		if page.body.bytes, err = codec.Encode(page.body.bytes, body.bytes); err != nil {
			return page, err
		}
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(page.rawSize), int32(len(page.body.bytes))
	header.CRC = int32(crc32.ChecksumIEEE(page.body.bytes))
	page.header, err = thrift.Marshal(new(thrift.CompactProtocol), &header)
	return page, err
}
