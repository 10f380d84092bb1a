package dedup

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/internal/shingle"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
	"lodepipe/stages/repeats"
)

// The columns of the tables between the steps. A row of the other input has
// the complement of its position, which is negative, as its keyed.At.
const bandKey, component, textColumn = "band", "component", "text"

const (
	// signatureColumn holds a row's band keys, and signatureKey in its metadata says how they were made.
	signatureColumn, signatureKey = "signature", "lodepipe.signature"
	signatureFormat               = 1
)

// minHash finds near-duplicates. Bands only bring rows together: those that
// share a band form a component, within which every comparison is exact.
type minHash struct {
	comparison
	shingles shingle.Options
	banding  shingle.Banding
	// shinglers is by seat.
	shinglers []*shingle.Shingler
}

func newMinHash(p *stages.Planner, c comparison, shingles shingle.Options) *minHash {
	m := &minHash{comparison: c, shingles: shingles, banding: shingle.ChooseBanding(c.threshold)}
	for range p.Pool.Size() {
		m.shinglers = append(m.shinglers, shingle.New(shingles))
	}
	return m
}

func (m *minHash) signatureField(c corpus) arrow.Field {
	made := fmt.Sprintf("format %d, ngram %d, characters %t, %d bands of %d, columns %q",
		signatureFormat, m.shingles.Size, m.shingles.Characters, m.banding.Bands, m.banding.Rows, c.columns)
	return arrow.Field{
		Name: signatureColumn, Type: arrow.ListOf(arrow.PrimitiveTypes.Int64), Nullable: true,
		Metadata: arrow.MetadataFrom(map[string]string{signatureKey: made}),
	}
}

// sign gives each row's band keys. A blank text has none.
func (m *minHash) sign(seat int, c corpus, batch arrow.Record) *array.List {
	texts := c.texts(batch)
	keys, offsets := make([]uint64, 0, texts.Len()*m.banding.Bands), make([]int32, texts.Len()+1)
	for row := range texts.Len() {
		keys = m.shinglers[seat].Bands(keys, texts.Value(row), m.banding)
		offsets[row+1] = int32(len(keys))
	}
	return columnar.NewList(offsets, columnar.NewFixed(arrow.PrimitiveTypes.Int64, keys, columnar.Validity{}), columnar.Validity{}).(*array.List)
}

// planSignatures adds the signature column to the rows, and returns their table.
func (m *minHash) planSignatures(p *stages.Planner) *stages.Table {
	field, rows := m.signatureField(m.rows), m.rows
	m.rows.table = p.Add(stages.Step{
		Name:    "signatures",
		Inputs:  []stages.Input{{Table: rows.table, Reads: rows.columns}},
		Outputs: []stages.Output{{Schema: columnar.WithFields(rows.table.Schema, field), Passes: true}},
		Open: stages.Map(func(_ stages.Task, seat int, batch stages.Batch) (arrow.Record, error) {
			return columnar.With(batch, field, m.sign(seat, rows, batch)), nil
		}),
	})[0]
	return m.rows.table
}

// plan returns the matches. signed says that planSignatures has run.
func (m *minHash) plan(p *stages.Planner, signed bool) *stages.Table {
	p.Notef("candidates come from %d bands of %d hashes", m.banding.Bands, m.banding.Rows)
	bands := m.planBands(p, "bands", m.rows, 0, signed)
	if m.against != nil {
		bands = union(m.planBands(p, "bands of against", *m.against, -1, m.againstIsSigned(p)), bands)
	}
	members := m.planComponents(p, planBuckets(p, bands))
	texts := planTexts(p, "texts", m.rows, 0, members[0])
	if m.against != nil {
		texts = union(planTexts(p, "texts of against", *m.against, -1, members[1]), texts)
	}
	if !m.transitive {
		return m.planComparing(p, "verify", texts, matchSchema, m.openVerifier)
	}
	// Which row of a cluster stays is known only once all its links are, so the texts are fetched again.
	clusters := m.planComparing(p, "link", texts, memberSchema, m.openVerifier)
	return m.planComparing(p, "score", planTexts(p, "linked texts", m.rows, 0, clusters), matchSchema, m.openScorer)
}

func union(tables ...*stages.Table) *stages.Table {
	return &stages.Table{Schema: tables[0].Schema, Union: tables}
}

func (m *minHash) againstIsSigned(p *stages.Planner) bool {
	saved, _ := columnar.FindField(m.against.table.Schema, signatureColumn)
	made, found := saved.Metadata.GetValue(signatureKey)
	wanted, _ := m.signatureField(*m.against).Metadata.GetValue(signatureKey)
	list, isList := saved.Type.(*arrow.ListType)
	signed := made == wanted && saved.Name == signatureColumn && isList && list.Elem().ID() == arrow.INT64
	if signed {
		p.Notef("the other input's saved signatures are used")
	} else if found {
		p.Notef("the other input is hashed again, since its signatures are for other settings (%s)", made)
	}
	return signed
}

// planBands gives a row for each band of each text. Positions are XORed with side.
func (m *minHash) planBands(p *stages.Planner, name string, c corpus, side int64, signed bool) *stages.Table {
	schema, reads := arrow.NewSchema(keyed.Words(bandKey, keyed.At), nil), c.columns
	if signed {
		reads = []string{signatureColumn}
	}
	return p.Add(stages.Step{
		Name:    name,
		Inputs:  []stages.Input{{Table: c.table, Reads: reads}},
		Outputs: []stages.Output{{Schema: schema}},
		Open: stages.Map(func(_ stages.Task, seat int, batch stages.Batch) (arrow.Record, error) {
			var signatures *array.List
			if signed {
				signatures = columnar.Column(batch, signatureColumn).(*array.List)
			} else {
				signatures = m.sign(seat, c, batch)
			}
			offsets := signatures.Offsets()[signatures.Offset():][:signatures.Len()+1]
			positions := make([]int64, 0, offsets[signatures.Len()]-offsets[0])
			for row := range signatures.Len() {
				if signatures.IsNull(row) {
					return nil, &stages.RowError{At: batch.Start + stages.Position(row), Err: fmt.Errorf("it has no %s; drop that column to hash every row again", signatureColumn)}
				}
				for range offsets[row+1] - offsets[row] {
					positions = append(positions, (int64(batch.Start)+int64(row))^side)
				}
			}
			keys := array.NewSlice(signatures.ListValues(), int64(offsets[0]), int64(offsets[signatures.Len()]))
			return keyed.Record(schema, []arrow.Array{keys, columnar.Numbers(positions)}), nil
		}),
	})[0]
}

// planBuckets links each row to the first one that has the same band key.
func planBuckets(p *stages.Planner, bands *stages.Table) *stages.Table {
	schema := arrow.NewSchema(keyed.Words(keyed.At, repeats.First), nil)
	return p.Add(stages.Step{
		Name: "buckets",
		Inputs: []stages.Input{{
			Table: bands, Reads: columnar.Names(bands.Schema), Route: stages.ByKey{Columns: []string{bandKey}}, Order: columnar.Ascending(bandKey),
		}},
		Outputs: []stages.Output{{Schema: schema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			var bucket, first int64
			started := false
			return stages.PushFunc(func(_ context.Context, batch stages.Batch) error {
				var later, firsts []int64
				positions := columnar.Values[int64](batch, keyed.At)
				for row, key := range columnar.Values[int64](batch, bandKey) {
					if key != bucket || !started {
						bucket, first, started = key, positions[row], true
					} else {
						later, firsts = append(later, positions[row]), append(firsts, first)
					}
				}
				return task.Emit(0, keyed.Record(schema, []arrow.Array{columnar.Numbers(later), columnar.Numbers(firsts)}))
			}), nil
		},
	})[0]
}

// planTexts fetches the text and order of each member of a component. Positions are XORed with side.
func planTexts(p *stages.Planner, name string, c corpus, side int64, members *stages.Table) *stages.Table {
	var ordering []string
	for _, key := range c.order {
		ordering = append(ordering, key.Column)
	}
	orderSchema := columnar.SelectFields(c.table.Schema, ordering)
	schema := arrow.NewSchema(slices.Concat(memberSchema.Fields(), []arrow.Field{{Name: textColumn, Type: arrow.BinaryTypes.String}}, orderSchema.Fields()), nil)
	return p.Add(stages.Step{
		Name:    name,
		Inputs:  []stages.Input{{Table: c.table, Reads: slices.Concat(c.columns, ordering)}, keyed.Returned(members, c.table)},
		Outputs: []stages.Output{{Schema: schema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			aligned := stages.NewAligned(task.Side(1), keyed.At)
			return keyed.Operator{OnClose: aligned.Close, PushFunc: func(_ context.Context, batch stages.Batch) error {
				for found, err := range aligned.For(batch) {
					if err != nil {
						return err
					}
					rows := columnar.Take(batch, keyed.Found(found, batch, make([]bool, batch.NumRows())))
					positions := slices.Clone(columnar.Values[int64](found, keyed.At))
					for i := range positions {
						positions[i] ^= side
					}
					columns := []arrow.Array{columnar.Numbers(positions), columnar.Column(found, component), c.texts(rows)}
					if err := task.Emit(0, keyed.Record(schema, columns, columnar.Project(rows, orderSchema).Columns())); err != nil {
						return err
					}
				}
				return nil
			}}, nil
		},
	})[0]
}

// planComparing gives an operator each component's texts, in the order of keeping.
func (m *minHash) planComparing(p *stages.Planner, name string, texts *stages.Table, output *arrow.Schema, open func(stages.Task) (stages.Operator, error)) *stages.Table {
	return p.Add(stages.Step{
		Name: name,
		Inputs: []stages.Input{{
			Table: texts, Reads: columnar.Names(texts.Schema),
			Route: stages.ByKey{Columns: []string{component}}, Order: append(columnar.Ascending(component), m.rows.order...),
		}},
		Outputs: []stages.Output{{Schema: output}},
		Open:    open,
	})[0]
}
