package group

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"lodepipe/columnar"
	"lodepipe/internal/fsum"
	"lodepipe/stages"
)

// sum computes a sum or a mean of the source column. Its state is the parts of an exact total, and a count.
func sum(c call, source string) output {
	out := output{
		field: arrow.Field{Name: c.name, Type: arrow.PrimitiveTypes.Float64, Nullable: true}, reads: []string{source},
		state:  []arrow.DataType{arrow.ListOf(arrow.PrimitiveTypes.Float64), arrow.PrimitiveTypes.Int64},
		lift:   func(batch stages.Batch) ([]arrow.Array, error) { return terms(batch, source, c.column.Name) },
		reduce: addTerms,
	}
	if c.function == "sum" && arrow.IsInteger(c.column.Type.ID()) {
		out.field.Type = arrow.PrimitiveTypes.Int64
	}
	out.finish = func(state []arrow.Array) (arrow.Array, error) {
		builder, partsOf := array.NewBuilder(memory.DefaultAllocator, out.field.Type), parts(state[0])
		builder.Reserve(state[0].Len())
		integers, _ := builder.(*array.Int64Builder)
		for row, count := range state[1].(*array.Int64).Int64Values() {
			switch total := partsOf(row); {
			case count == 0:
				builder.AppendNull()
			case integers != nil:
				value, fits := total.Integer()
				if !fits {
					return nil, fmt.Errorf("%q: a group's sum of column %q is about %.4g, which a 64-bit integer cannot hold; make the column a float first", c.name, c.column.Name, total.Float())
				}
				integers.Append(value)
			case c.function == "mean":
				builder.(*array.Float64Builder).Append(total.Float() / float64(count))
			default:
				builder.(*array.Float64Builder).Append(total.Float())
			}
		}
		return builder.NewArray(), nil
	}
	return out
}

func parts(column arrow.Array) func(row int) fsum.Sum {
	lists := column.(*array.List)
	values := lists.ListValues().(*array.Float64).Float64Values()
	return func(row int) fsum.Sum {
		start, end := lists.ValueOffsets(row)
		return values[start:end]
	}
}

// terms is the state of each row of a column, which users know by name.
func terms(batch stages.Batch, source, name string) ([]arrow.Array, error) {
	column, wide := columnar.Column(batch, source), arrow.PrimitiveTypes.Float64
	if id := column.DataType().ID(); id == arrow.INT64 || id == arrow.UINT64 {
		wide = column.DataType()
	}
	column, err := columnar.Cast(column, wide)
	if err != nil {
		return nil, err
	}
	marks, offsets, values := present(column), make([]int32, column.Len()+1), make([]float64, 0, column.Len())
	for row, mark := range marks {
		if mark {
			switch column := column.(type) {
			case *array.Int64:
				values = appendInteger(values, column.Value(row))
			case *array.Uint64:
				values = appendInteger(values, column.Value(row))
			case *array.Float64:
				value := column.Value(row)
				if values = append(values, value); math.Abs(value) > fsum.Limit && !math.IsInf(value, 0) {
					err := fmt.Errorf("column %q holds %g, but numbers beyond %g cannot be added; `filter` such rows out", name, value, fsum.Limit)
					return nil, batch.Blame(row, err)
				}
			}
		}
		offsets[row+1] = int32(len(values))
	}
	return []arrow.Array{columnar.NewList(offsets, columnar.Numbers(values), columnar.Validity{}), ones(marks)}, nil
}

// appendInteger splits an integer that a float64 may not hold into two terms that it does.
func appendInteger[T int64 | uint64](terms []float64, value T) []float64 {
	if math.Abs(float64(value)) < 1<<53 {
		return append(terms, float64(value))
	}
	return append(terms, float64(value&math.MaxUint32), float64(value&^math.MaxUint32))
}

func addTerms(state []arrow.Array, g groups) []arrow.Array {
	partsOf, offsets := parts(state[0]), make([]int32, g.count()+1)
	totals := make([]float64, 0, g.count())
	var total fsum.Sum
	for i := range g.count() {
		total = total[:0]
		for _, row := range g.of(i) {
			for _, term := range partsOf(int(row)) {
				total = total.Add(term)
			}
		}
		totals = append(totals, total...)
		offsets[i+1] = int32(len(totals))
	}
	return []arrow.Array{columnar.NewList(offsets, columnar.Numbers(totals), columnar.Validity{}), addCounts(state[1], g)}
}
