package runner

import (
	"iter"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
)

// A source with a shard of more than longShardBytes, which is about a minute's work for
// the slowest steps that have no Cost, is copied once and cut into shards of recutBytes.
var longShardBytes, recutBytes int64 = 1 << 30, 64 << 20

// relay ends a table's phase: whatever reads the table from now on gets it in a new phase, from a spill.
func (c *compiler) relay(from *table) (*table, *spill) {
	s := c.spill(from, nil, 0)
	p := c.newPhase(&phase{union: []*spill{s}, sourceStage: c.stage, after: []*phase{from.phase}})
	p.include(c.stage, "relay")
	return c.newTable(from.Table, p, from.key, from), s
}

// recut keeps the work that follows a source out of its long shards.
func (c *compiler) recut(scanned *table) *table {
	t, s := c.relay(scanned)
	t.phase.cost = stages.Cost{Bytes: recutBytes}
	c.pruning = append(c.pruning, func() { s.needs = t.needs() })
	return t
}

// isolate gives a slow step a phase of its own, whose key nothing downstream changes.
func (c *compiler) isolate(slow *step) {
	for port, computed := range slow.outputs {
		t, s := c.relay(computed)
		switch output := slow.Outputs[port]; {
		case slow.bypassed():
			around := c.spill(slow.spills[0].table, nil, 0)
			s.needs, t.phase.bypass = output.Adds, around
			c.pruning = append(c.pruning, func() {
				passed := slices.DeleteFunc(t.needs(), func(name string) bool { return slices.Contains(output.Adds, name) })
				around.needs = append(around.needs, passed...)
			})
		case output.Passes:
			c.pruning = append(c.pruning, func() { s.needs = t.needs() })
		default:
			s.needs = columnar.Names(output.Schema)
		}
	}
}

// bypassed reports whether the columns that a slow step only passes on go around it.
func (s *step) bypassed() bool {
	return s.Cost != stages.Cost{} && s.Inputs[0].Route == nil && s.Inputs[0].Order == nil &&
		!slices.ContainsFunc(s.Outputs, func(o stages.Output) bool { return !o.Passes || !o.RowForRow || o.Adds == nil })
}

// steadySpill holds only these columns, in bytes that stay the same whatever else the phase reads or writes.
func steadySpill(t *table, columns []string) *spill {
	return t.addSpill(&spill{table: t, name: digest(t.key, "steady", columns), steady: true})
}

// sameRows finds in the spill the rows that spans cover in another spill of its table.
func (s *spill) sameRows(spans []span) (same []span) {
	for _, wanted := range spans {
		for _, b := range s.shardSpans(wanted.at.Shard()) {
			from := int64(wanted.at - b.at)
			if b.start, b.end = max(from, 0), min(from+wanted.rows(), b.end); b.start >= b.end {
				continue
			}
			if last := len(same) - 1; last >= 0 && same[last].file == b.file && same[last].block == b.block {
				same[last].end = b.end
			} else {
				b.at += stages.Position(b.start)
				same = append(same, b)
			}
		}
	}
	return same
}

// zip adds to the passed rows the columns that were computed for them.
func zip(passed, computed iter.Seq2[stages.Batch, error]) iter.Seq2[stages.Batch, error] {
	return func(yield func(stages.Batch, error) bool) {
		next, stop := iter.Pull2(passed)
		defer stop()
		var rest arrow.Record
		for batch, err := range computed {
			for done := int64(0); err == nil && done < batch.NumRows(); {
				if rest == nil || rest.NumRows() == 0 {
					more, failure, found := next()
					if rest, err = more.Record, failure; !found {
						panic("a step that is RowForRow gave more rows than it got")
					}
					continue
				}
				rows := min(rest.NumRows(), batch.NumRows()-done)
				both, added := rest.NewSlice(0, rows), batch.NewSlice(done, done+rows)
				for i, field := range added.Schema().Fields() {
					both = columnar.With(both, field, added.Column(i))
				}
				if rest, done = rest.NewSlice(rows, rest.NumRows()), done+rows; !yield(stages.Batch{Record: both}, nil) {
					return
				}
			}
			if err != nil {
				yield(stages.Batch{}, err)
				return
			}
		}
	}
}

// scan is the phase that reads a source's files.
func (t *table) scan() *phase {
	if t.phase.source == nil {
		return t.phase.union[0].table.phase
	}
	return t.phase
}
