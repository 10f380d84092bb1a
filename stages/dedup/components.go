package dedup

import (
	"context"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/forest"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// memberSchema has a row for each row that is in a component with others.
var memberSchema = arrow.NewSchema(keyed.Words(keyed.At, component), nil)

// memberList gathers rows of memberSchema.
type memberList struct{ at, component []int64 }

func (m *memberList) add(at, component int64) {
	m.at, m.component = append(m.at, at), append(m.component, component)
}

// emit hands the members on once there are at least so many.
func (m *memberList) emit(task stages.Task, output, least int) error {
	if len(m.at) < least {
		return nil
	}
	defer func() { *m = memberList{} }()
	return task.Emit(output, keyed.Record(memberSchema, []arrow.Array{columnar.Numbers(m.at), columnar.Numbers(m.component)}))
}

// planComponents joins linked rows, in one task that takes five bytes a row.
// It gives the members from the stage's input, and those from the other input.
func (c comparison) planComponents(p *stages.Planner, links *stages.Table) []*stages.Table {
	return p.Add(stages.Step{
		Name:    "components",
		Inputs:  []stages.Input{whole(links)},
		Outputs: []stages.Output{{Schema: memberSchema}, {Schema: memberSchema}},
		Open: func(task stages.Task) (stages.Operator, error) {
			j := &components{task: task, linked: links.Schema.Field(1).Name, rows: task.Ordinals(c.rows.table), against: stages.Ordinals{0}, crossOnly: c.against != nil}
			if j.crossOnly {
				j.against = task.Ordinals(c.against.table)
			}
			j.base = j.against[len(j.against)-1]
			total := j.base + j.rows[len(j.rows)-1]
			if total > forest.MaxLen {
				return nil, fmt.Errorf("there are %d rows, but the limit for this method is %d", total, int64(forest.MaxLen))
			}
			j.forest = make(forest.Forest, total)
			return keyed.Operator{PushFunc: j.push, OnFlush: j.flush}, nil
		},
	})
}

// components numbers the other input's rows first, and the stage's own from base.
type components struct {
	task          stages.Task
	rows, against stages.Ordinals
	base          int64
	// linked is the column of the position that each row is linked to.
	linked string
	// crossOnly says that a component counts only if it has rows of both inputs.
	crossOnly bool
	forest    forest.Forest
}

func (c *components) number(at int64) int {
	if at < 0 {
		return int(c.against.Of(stages.Position(^at)))
	}
	return int(c.base + c.rows.Of(stages.Position(at)))
}

func (c *components) push(_ context.Context, batch stages.Batch) error {
	firsts := columnar.Values[int64](batch, c.linked)
	for i, at := range columnar.Values[int64](batch, keyed.At) {
		c.forest.Join(c.number(at), c.number(firsts[i]))
	}
	return nil
}

func (c *components) flush() error {
	counts := make([]bool, len(c.forest))
	for row := int(c.base); row < len(c.forest); row++ {
		if root := c.forest.Root(row); root != row && (!c.crossOnly || root < int(c.base)) {
			counts[root] = true
		}
	}
	for output, ordinals := range []stages.Ordinals{c.rows, c.against} {
		var members memberList
		base := c.base * int64(1-output)
		for shard := range len(ordinals) - 1 {
			for offset := range ordinals[shard+1] - ordinals[shard] {
				if root := c.forest.Root(int(base + ordinals[shard] + offset)); counts[root] {
					members.add(int64(stages.ShardStart(shard))+offset, int64(root))
				}
				if err := members.emit(c.task, output, columnar.BatchRows); err != nil {
					return err
				}
			}
		}
		if err := members.emit(c.task, output, 1); err != nil {
			return err
		}
	}
	return nil
}
