package search

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/record"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// searcher is what a step's tasks have in common.
type searcher struct {
	ranker
	query, doc origin
	schema     *arrow.Schema
	// self is nil unless self-matches are dropped.
	self *selfMatches
}

// operator gathers a task's queries, so that the other input passes them once.
type operator struct {
	*searcher
	task    stages.Task
	batches []arrow.Record
	// first is the number of the first query, and start its position.
	first int64
	start stages.Position
}

func (o *operator) Push(_ context.Context, batch stages.Batch) error {
	if o.batches == nil {
		o.first, o.start = o.task.Ordinals(o.query.id.Table).Of(batch.Start), batch.Start
	}
	o.batches = append(o.batches, batch.Record)
	return nil
}

func (o *operator) Close() {}

func (o *operator) Flush(ctx context.Context) error {
	if o.batches == nil {
		return nil
	}
	queries, err := columnar.Concat(o.batches)
	if o.batches = nil; err != nil {
		return err
	}
	hits, err := o.rank(ctx, o.task, queries, o.task.Side(1))
	if fault, ok := errors.AsType[*stages.RowError](err); ok && fault.Table == nil {
		fault.At += o.start
	}
	if err != nil {
		return err
	}
	docs, numbers, err := o.fetch(hits)
	if err == nil && o.self != nil {
		err = o.dropSelf(hits, queries, docs, numbers)
	}
	if err != nil {
		return err
	}
	var list results
	var size int64
	for query, found := range hits {
		if len(found) == 0 {
			o.task.Count(unmatchedCount, 1)
		}
		for i, hit := range found {
			list.queries.add(query, o.first+int64(query))
			row, _ := slices.BinarySearch(numbers, hit.Row)
			list.docs.add(row, int64(hit.Row))
			list.ranks, list.scores = append(list.ranks, int64(i+1)), append(list.scores, hit.Score)
			if o.query.brought != nil {
				size += columnar.RowSize(queries, query)
			}
			if o.doc.brought != nil {
				size += columnar.RowSize(docs, row)
			}
			if len(list.ranks) == columnar.BatchRows || size >= columnar.BatchBytes {
				if err := o.emit(list, queries, docs); err != nil {
					return err
				}
				list, size = results{}, 0
			}
		}
	}
	return o.emit(list, queries, docs)
}

// fetch reads the other input again for the columns that results take from it. It gives each row that was hit, and the rows' numbers.
func (o *operator) fetch(hits [][]record.Hit) (docs arrow.Record, numbers []int, err error) {
	schema := columnar.SelectFields(o.doc.id.Table.Schema, o.doc.reads())
	if schema.NumFields() == 0 {
		return nil, nil, nil
	}
	for _, found := range hits {
		for _, hit := range found {
			numbers = append(numbers, hit.Row)
		}
	}
	if slices.Sort(numbers); len(numbers) == 0 {
		return nil, nil, nil
	}
	numbers = slices.Compact(numbers)
	var parts []arrow.Record
	start, wanted := 0, numbers
	for batch, err := range o.task.Side(1) {
		if err != nil {
			return nil, nil, err
		}
		var rows []int32
		for ; len(wanted) > 0 && wanted[0] < start+int(batch.NumRows()); wanted = wanted[1:] {
			rows = append(rows, int32(wanted[0]-start))
		}
		if parts, start = append(parts, columnar.Take(columnar.Project(batch, schema), rows)), start+int(batch.NumRows()); len(wanted) == 0 {
			break
		}
	}
	docs, err = columnar.Concat(parts)
	return docs, numbers, err
}

// picks lists rows of one input, by their place in a batch and their number in the input.
type picks struct {
	rows    []int32
	numbers []int64
}

func (p *picks) add(row int, number int64) {
	p.rows, p.numbers = append(p.rows, int32(row)), append(p.numbers, number)
}

type results struct {
	queries, docs picks
	ranks         []int64
	scores        []float64
}

// take gives the ids and the brought columns of some rows.
func (o origin) take(batch arrow.Record, p picks) (ids arrow.Array, brought []arrow.Array) {
	for _, name := range o.brought {
		brought = append(brought, columnar.TakeColumn(columnar.Column(batch, name), p.rows))
	}
	if o.id.Numbered() {
		return columnar.Numbers(p.numbers), brought
	}
	return columnar.TakeColumn(columnar.Column(batch, o.id.Field.Name), p.rows), brought
}

func (o *operator) emit(list results, queries, docs arrow.Record) error {
	if len(list.ranks) == 0 {
		return nil
	}
	queryIDs, fromQueries := o.query.take(queries, list.queries)
	docIDs, fromDocs := o.doc.take(docs, list.docs)
	found := []arrow.Array{queryIDs, docIDs, columnar.Numbers(list.ranks), columnar.Numbers(list.scores)}
	return o.task.Emit(0, keyed.Record(o.schema, found, fromQueries, fromDocs))
}
