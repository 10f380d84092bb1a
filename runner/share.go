package runner

import (
	"cmp"
	"slices"

	"lodepipe/stages"
)

// share is the rows that one task is fed: a source's shard, or spans of a spill.
type share struct {
	shard *stages.Shard
	spill *spill
	spans []span
	// rows is 0 for a source, and bytes is 0 for a spill.
	rows, bytes int64
}

// span is a range of rows in one block of a spill.
type span struct {
	file       string
	block      block
	start, end int64
	// at is the position of the first row, in a spill that has no route.
	at stages.Position
}

func spillShare(s *spill, spans []span) share {
	share := share{spill: s, spans: spans}
	for _, span := range spans {
		share.rows += span.end - span.start
	}
	return share
}

// shares lists a phase's tasks. They follow from the inputs' manifests and the
// head step's cost, never from the number of workers.
func (r *run) shares(p *phase) []share {
	var shares []share
	if p.source != nil {
		for i, shard := range p.source.Shards {
			shares = append(shares, share{shard: &p.source.Shards[i], bytes: shard.Bytes})
		}
		return shares
	}
	spills := p.union
	if p.head != nil {
		spills = p.head.spills[:1]
		if s := spills[0]; p.head.Cost != (stages.Cost{}) && p.head.Inputs[0].Route == nil {
			return cutByCost(s, s.spans(stages.Whole{}, 0), p.head.Cost)
		}
	}
	for _, s := range spills {
		var route stages.Route
		if p.head != nil {
			route = p.head.Inputs[0].Route
		}
		for task := range s.tasks(route) {
			shares = append(shares, spillShare(s, s.spans(route, task)))
		}
	}
	return shares
}

// tasks is the number of tasks that a route deals the spill to.
func (s *spill) tasks(route stages.Route) int {
	switch route.(type) {
	case stages.Whole:
		return 1
	case stages.ByKey:
		return s.parts
	case stages.ByPosition:
		return len(s.of.phase.manifests)
	}
	return len(s.table.phase.manifests)
}

// spans lists one task's rows of the spill, in table order.
func (s *spill) spans(route stages.Route, task int) []span {
	var spans []span
	for shard, m := range s.table.phase.manifests {
		if route == nil && shard != task {
			continue
		}
		blocks := m.Files[s.name].Blocks
		if s.route != nil {
			find := func(part int) int {
				at, _ := slices.BinarySearchFunc(blocks, part, func(b block, part int) int { return cmp.Compare(b.Part, part) })
				return at
			}
			blocks = blocks[find(task):find(task+1)]
		}
		at := stages.ShardStart(shard)
		for _, b := range blocks {
			spans = append(spans, span{m.path(s.name), b, 0, b.Rows, at})
			at += stages.Position(b.Rows)
		}
	}
	return spans
}

// cutByCost deals rows, in order, to tasks of at most the given cost.
func cutByCost(s *spill, spans []span, cost stages.Cost) []share {
	var shares []share
	var current []span
	room := 1.0
	for _, rest := range spans {
		var perRow float64
		if cost.Rows > 0 {
			perRow = 1 / float64(cost.Rows)
		}
		if cost.Bytes > 0 {
			perRow = max(perRow, float64(rest.block.Length)/float64(rest.block.Rows)/float64(cost.Bytes))
		}
		for rest.start < rest.end {
			fit := int64(room/perRow + 1e-6)
			if fit <= 0 && len(current) > 0 {
				shares, current, room = append(shares, spillShare(s, current)), nil, 1
				continue
			}
			taken := rest
			taken.end = min(rest.end, rest.start+max(fit, 1))
			rows := taken.end - taken.start
			current, room = append(current, taken), room-float64(rows)*perRow
			rest.start, rest.at = taken.end, rest.at+stages.Position(rows)
		}
	}
	return append(shares, spillShare(s, current))
}
