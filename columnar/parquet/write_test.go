package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/decimal256"
	"github.com/apache/arrow/go/v17/arrow/float16"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"lodepipe/columnar"
	"lodepipe/columnar/parquet"
	"lodepipe/internal/workers"
)

// encodeFile writes each group of batches as one piece.
func encodeFile(t testing.TB, schema *arrow.Schema, compression string, seats int, groups ...[]arrow.Record) []byte {
	t.Helper()
	encoder, err := parquet.NewEncoder(schema, compression)
	mustSucceed(t, err)
	header, err := encoder.Header()
	mustSucceed(t, err)
	file := bytes.NewBuffer(header)
	var pieces []columnar.Piece
	for _, batches := range groups {
		before := file.Len()
		encoded, err := encoder.Encode(t.Context(), workers.New(seats), batches, file)
		mustSucceed(t, err)
		piece := columnar.Piece{Encoded: encoded, Bytes: int64(file.Len() - before)}
		for _, batch := range batches {
			piece.Rows += batch.NumRows()
		}
		pieces = append(pieces, piece)
	}
	footer, err := encoder.Footer(pieces)
	mustSucceed(t, err)
	return append(file.Bytes(), footer...)
}

func mustSucceed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func singleColumn(column arrow.Array) arrow.Record {
	schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: column.DataType(), Nullable: true}}, nil)
	return array.NewRecord(schema, []arrow.Array{column}, int64(column.Len()))
}

func columnOfJSON(t testing.TB, kind arrow.DataType, text string) arrow.Record {
	column, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader(text), array.WithUseNumber())
	mustSucceed(t, err)
	return singleColumn(column)
}

// commonLeaves are the types that Arrow's Go reader gives back unchanged.
var commonLeaves = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary,
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
	&arrow.FixedSizeBinaryType{ByteWidth: 3}, &arrow.Decimal128Type{Precision: 20, Scale: 2},
	&arrow.Decimal256Type{Precision: 50, Scale: 4}, arrow.FixedWidthTypes.Date32,
	arrow.FixedWidthTypes.Time32ms, arrow.FixedWidthTypes.Time64us, arrow.FixedWidthTypes.Time64ns,
	arrow.FixedWidthTypes.Timestamp_ms, arrow.FixedWidthTypes.Timestamp_us, arrow.FixedWidthTypes.Timestamp_ns,
}

// otherLeaves come back only from a reader that applies the stored Arrow schema in full.
var otherLeaves = []arrow.DataType{
	arrow.Null, arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Time32s, arrow.FixedWidthTypes.Duration_s,
	arrow.FixedWidthTypes.Duration_ns, &arrow.TimestampType{Unit: arrow.Second},
	&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Asia/Tokyo"},
}

// tableMaker draws random schemas and rows.
type tableMaker struct {
	*rand.Rand
	leaves     []arrow.DataType
	fixedLists bool
	nullShare  float64
	spread     int64
}

func (m *tableMaker) field(name string, depth int) arrow.Field {
	field := arrow.Field{Name: name, Type: m.leaves[m.IntN(len(m.leaves))]}
	switch shape := m.IntN(7); {
	case depth == 0:
	case shape == 0:
		field.Type = arrow.ListOfField(m.field("element", depth-1))
	case shape == 1:
		field.Type = arrow.StructOf(m.field("a", depth-1), m.field("b", depth-1))
	case shape == 2:
		field.Type = arrow.MapOf(arrow.BinaryTypes.String, m.field("value", depth-1).Type)
	case shape == 3 && m.fixedLists:
		field.Type = arrow.FixedSizeListOfField(2, m.field("element", depth-1))
	}
	field.Nullable = m.IntN(4) > 0 || field.Type.ID() == arrow.NULL
	return field
}

func (m *tableMaker) add(builder array.Builder, nullable bool) {
	if nullable && m.Float64() < m.nullShare {
		builder.AppendNull()
		return
	}
	n := m.Int64N(m.spread) - m.spread/2
	clock := max(n, -n) % 86400
	switch b := builder.(type) {
	case *array.MapBuilder:
		b.Append(true)
		for i := range m.IntN(3) {
			b.KeyBuilder().(*array.StringBuilder).Append(fmt.Sprint("key", i))
			m.add(b.ItemBuilder(), true)
		}
	case *array.ListBuilder:
		b.Append(true)
		for range m.IntN(4) * m.IntN(4) {
			m.add(b.ValueBuilder(), b.Type().(*arrow.ListType).ElemField().Nullable)
		}
	case *array.FixedSizeListBuilder:
		b.Append(true)
		for range 2 {
			m.add(b.ValueBuilder(), b.Type().(*arrow.FixedSizeListType).ElemField().Nullable)
		}
	case *array.StructBuilder:
		b.Append(true)
		for i, field := range b.Type().(*arrow.StructType).Fields() {
			m.add(b.FieldBuilder(i), field.Nullable)
		}
	case *array.NullBuilder:
		b.AppendNull()
	case *array.BooleanBuilder:
		b.Append(n&1 == 0)
	case *array.StringBuilder:
		b.Append(strings.Repeat(fmt.Sprint("é", n), int(n&7)))
	case *array.BinaryBuilder:
		b.Append(bytes.Repeat([]byte{byte(n), byte(n >> 8)}, int(n&63)))
	case *array.FixedSizeBinaryBuilder:
		b.Append([]byte{byte(n), byte(n >> 8), byte(n >> 16)})
	case *array.Decimal128Builder:
		b.Append(decimal128.FromI64(n))
	case *array.Decimal256Builder:
		b.Append(decimal256.FromI64(n))
	case *array.Float16Builder:
		b.Append(float16.New(float32(n % 1000)))
	default:
		_ = addAs[int8](b, n) || addAs[int16](b, n) || addAs[int32](b, n) || addAs[int64](b, n) ||
			addAs[uint8](b, n) || addAs[uint16](b, n) || addAs[uint32](b, n) || addAs[uint64](b, n) ||
			addAs[float32](b, n) || addAs[float64](b, n) || addAs[arrow.Duration](b, n) ||
			addAs[arrow.Date32](b, n%40000) || addAs[arrow.Date64](b, n%40000*86_400_000) ||
			addAs[arrow.Time32](b, clock) || addAs[arrow.Time64](b, clock) || addAs[arrow.Timestamp](b, n%(1<<32))
	}
}

func addAs[T ~int8 | ~int16 | ~int32 | ~int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](builder array.Builder, n int64) bool {
	b, ok := builder.(interface{ Append(T) })
	if ok {
		b.Append(T(n))
	}
	return ok
}

// table returns some rows, and the same rows as two pieces of sliced batches.
func (m *tableMaker) table() (arrow.Record, [][]arrow.Record) {
	m.nullShare, m.spread = []float64{0, 0.05, 0.5, 1}[m.IntN(4)], []int64{1, 5, 300, 1 << 62}[m.IntN(4)]
	schema := arrow.NewSchema([]arrow.Field{m.field("x", 0), m.field("y", 1), m.field("z", 3)}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	rows := 10 + m.Int64N(400)
	for range rows {
		for i, field := range schema.Fields() {
			m.add(builder.Field(i), field.Nullable)
		}
	}
	all := builder.NewRecord()
	a, b := 4+m.Int64N(rows/2-3), rows/2+1+m.Int64N(rows/2-1)
	return all.NewSlice(3, rows), [][]arrow.Record{{all.NewSlice(3, a), all.NewSlice(a, a), all.NewSlice(a, b)}, {all.NewSlice(b, rows)}}
}

func readWithArrow(t *testing.T, file []byte) []arrow.Record {
	table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(file), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	mustSucceed(t, err)
	var batches []arrow.Record
	for reader := array.NewTableReader(table, -1); reader.Next(); {
		reader.Record().Retain()
		batches = append(batches, reader.Record())
	}
	return batches
}

// expectRows compares values as JSON, since readers differ in the names and metadata of nested fields.
func expectRows(t *testing.T, want arrow.Record, got []arrow.Record) {
	t.Helper()
	var row int64
	for _, batch := range got {
		for i, column := range want.NewSlice(row, row+batch.NumRows()).Columns() {
			if array.Equal(column, batch.Column(i)) {
				continue
			}
			wanted, err := column.MarshalJSON()
			mustSucceed(t, err)
			read, err := batch.Column(i).MarshalJSON()
			mustSucceed(t, err)
			if !bytes.Equal(wanted, read) {
				t.Fatalf("%s from row %d:\nwrote %.300s\nread  %.300s", column.DataType(), row, wanted, read)
			}
		}
		row += batch.NumRows()
	}
	if row != want.NumRows() {
		t.Fatalf("wrote %d rows, read %d", want.NumRows(), row)
	}
}

func TestWrittenRowsReadBack(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("arrow/", seed), func(t *testing.T) {
			want, groups := (&tableMaker{Rand: rand.New(rand.NewPCG(seed, 1)), leaves: commonLeaves}).table()
			compression := []string{"snappy", "zstd", "gzip", "brotli", "none"}[seed%5]
			expectRows(t, want, readWithArrow(t, encodeFile(t, want.Schema(), compression, 2, groups...)))
		})
		t.Run(fmt.Sprint("ours/", seed), func(t *testing.T) {
			maker := tableMaker{Rand: rand.New(rand.NewPCG(seed, 2)), leaves: append(otherLeaves, commonLeaves...), fixedLists: true}
			want, groups := maker.table()
			_, got, err := decodeFile(t, encodeFile(t, want.Schema(), "lz4", 2, groups...), 2)
			mustSucceed(t, err)
			expectRows(t, want, got)
		})
	}
}

func chunkMetadata(t *testing.T, batch arrow.Record) format.ColumnMetaData {
	data := encodeFile(t, batch.Schema(), "snappy", 2, []arrow.Record{batch})
	file, err := parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))
	mustSucceed(t, err)
	return file.Metadata().RowGroups[0].Columns[0].MetaData
}

func TestWrittenDictionaryGivesWayToPlainPages(t *testing.T) {
	values := make([]int64, 700_000)
	for i := range values {
		if values[i] = int64(i % 1000 * (1 + i/100_000)); i > 300_000 && i < 500_000 {
			values[i] = int64(i)
		}
	}
	batch := singleColumn(columnar.NewFixed(arrow.PrimitiveTypes.Int64, values, columnar.Validity{}))
	file := encodeFile(t, batch.Schema(), "snappy", 1, []arrow.Record{batch})
	expectRows(t, batch, readWithArrow(t, file))
	if !bytes.Equal(file, encodeFile(t, batch.Schema(), "snappy", 8, []arrow.Record{batch})) {
		t.Error("the bytes depend on the number of workers")
	}
	if pages := chunkMetadata(t, batch).EncodingStats; len(pages) != 3 {
		t.Errorf("want a dictionary, pages that use it and plain pages, got %v", pages)
	}
}

func TestWrittenFloatsAreCompressedOnlyIfTheyShrink(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noise, steps := make([]float64, 50_000), make([]float64, 50_000)
	for i := range noise {
		noise[i], steps[i] = random.NormFloat64(), float64(i)
	}
	for want, values := range map[format.CompressionCodec][]float64{format.Uncompressed: noise, format.Snappy: steps} {
		batch := singleColumn(columnar.NewFixed(arrow.PrimitiveTypes.Float64, values, columnar.Validity{}))
		if got := chunkMetadata(t, batch).Codec; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestWrittenStatistics(t *testing.T) {
	long := "a" + strings.Repeat("é", 40)
	nan := columnar.NewFixed(arrow.PrimitiveTypes.Float64, []float64{1, math.NaN(), 2}, columnar.Validity{})
	for _, c := range []struct {
		batch     arrow.Record
		low, high string
		nulls     int64
		absent    bool
	}{
		{batch: columnOfJSON(t, arrow.PrimitiveTypes.Int8, `[3, null, -1]`), low: "\xff\xff\xff\xff", high: "\x03\x00\x00\x00", nulls: 1},
		{batch: columnOfJSON(t, arrow.PrimitiveTypes.Uint32, `[4294967295, 1]`), low: "\x01\x00\x00\x00", high: "\xff\xff\xff\xff"},
		{batch: columnOfJSON(t, arrow.PrimitiveTypes.Float32, `[0]`), low: "\x00\x00\x00\x80", high: "\x00\x00\x00\x00"},
		{batch: columnOfJSON(t, &arrow.Decimal128Type{Precision: 2}, `["5", "-2"]`), low: "\xfe", high: "\x05"},
		{batch: columnOfJSON(t, arrow.BinaryTypes.String, `["z", "", "é"]`), low: "", high: "é"},
		{batch: columnOfJSON(t, arrow.BinaryTypes.String, `["`+long+`"]`), low: long[:63], high: long[:61] + "ê"},
		{batch: columnOfJSON(t, arrow.BinaryTypes.String, `[null]`), nulls: 1, absent: true},
		{batch: singleColumn(nan), absent: true},
	} {
		got := chunkMetadata(t, c.batch).Statistics
		if string(got.MinValue) != c.low || string(got.MaxValue) != c.high || got.NullCount != c.nulls || got.IsMinValueExact.Valid == c.absent {
			t.Errorf("%v: got %q to %q with %d nulls", c.batch.Column(0), got.MinValue, got.MaxValue, got.NullCount)
		}
	}
}

func TestWrittenFileWithNoRows(t *testing.T) {
	metadata := arrow.NewMetadata([]string{"owner"}, []string{"search"})
	schema := arrow.NewSchema([]arrow.Field{{Name: "text", Type: arrow.BinaryTypes.String}}, &metadata)
	data := encodeFile(t, schema, "snappy", 1)
	file, err := parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))
	mustSucceed(t, err)
	if owner, _ := file.Lookup("owner"); owner != "search" || file.NumRows() != 0 || file.Schema().Fields()[0].Name() != "text" {
		t.Errorf("got %+v", file.Metadata())
	}
}

func TestWriterRefuses(t *testing.T) {
	seconds := columnar.NewFixed(&arrow.TimestampType{Unit: arrow.Second}, []int64{math.MaxInt64 / 2}, columnar.Validity{})
	for want, batch := range map[string]arrow.Record{
		"is not supported": singleColumn(columnar.Nulls(arrow.FixedWidthTypes.MonthInterval, 1)),
		"no exact form":    singleColumn(seconds),
		"holds a null":     columnOfJSON(t, arrow.ListOfNonNullable(arrow.PrimitiveTypes.Int32), `[[1, null]]`),
	} {
		encoder, err := parquet.NewEncoder(batch.Schema(), "none")
		if err == nil {
			_, err = encoder.Encode(t.Context(), workers.New(1), []arrow.Record{batch}, new(bytes.Buffer))
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `column "c"`) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
