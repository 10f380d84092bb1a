package search

import (
	"bytes"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/record"
	"lodepipe/stages"
	"lodepipe/stages/repeats"
)

// selfMatches drops the result whose id is the query's. Ids are unique, so a ranker that finds one result more than k leaves enough.
type selfMatches struct {
	k int
	// id holds the ids of both inputs.
	id arrow.Field
}

func (o *Options) planSelfMatches(p *stages.Planner, s *searcher) *selfMatches {
	own, other := s.query.id, s.doc.id
	id, alike := columnar.Unify(own.Field, other.Field)
	switch {
	case own.Numbered() != other.Numbered():
		p.Problemf("exclude_self", "only one input has ids; give both `id` and `against_id`")
	case !alike:
		p.Problemf("exclude_self", "the ids hold %s and %s, so none can be equal; give them one type", columnar.TypeName(own.Field.Type), columnar.TypeName(other.Field.Type))
	case !other.Numbered() && o.AgainstID == "":
		repeats.Refuse(p, other.IDs, "against_id")
	}
	return &selfMatches{o.K, id}
}

// keys gives the ids of a batch in a form that is equal when they are.
func (s *selfMatches) keys(batch arrow.Record, column string) (columnar.KeyFunc, error) {
	ids, err := columnar.Cast(columnar.Column(batch, column), s.id.Type)
	if err != nil {
		return nil, err
	}
	return columnar.RowKey(columnar.With(batch, s.id, ids), columnar.Ascending(s.id.Name)), nil
}

// dropSelf shortens each query's hits. docs and numbers are what fetch gave for them.
func (o *operator) dropSelf(hits [][]record.Hit, queries, docs arrow.Record, numbers []int) error {
	same := func(query, doc int) bool { return o.first+int64(query) == int64(doc) }
	if !o.doc.id.Numbered() && docs != nil {
		own, errOwn := o.self.keys(queries, o.query.id.Field.Name)
		other, errOther := o.self.keys(docs, o.doc.id.Field.Name)
		if err := errors.Join(errOwn, errOther); err != nil {
			return err
		}
		same = func(query, doc int) bool {
			row, _ := slices.BinarySearch(numbers, doc)
			return bytes.Equal(own(nil, query), other(nil, row))
		}
	}
	for query, found := range hits {
		found = slices.DeleteFunc(found, func(hit record.Hit) bool { return same(query, hit.Row) })
		hits[query] = found[:min(len(found), o.self.k)]
	}
	return nil
}
