package runner

import "lodepipe/stages"

// keyShares gives each task a key, which hashes what its phase does and what it reads.
//
// Spills enter by their checksums, not by the keys of the tasks that wrote them. So work is kept
// when a task upstream runs again and gives the same bytes, and never when it gives others.
func (p *phase) keyShares() {
	var whole []any
	var aligned []*spill
	for _, s := range p.steps() {
		for i, input := range s.Inputs {
			switch {
			case input.Route != nil:
				whole = append(whole, s.spills[i].sum())
			case i > 0:
				aligned = append(aligned, s.spills[i])
			}
		}
	}
	shared := digest(p.key, digest(whole...))
	// A task's index gives its rows their positions. A slow step alone in its phase sees only those of its spans.
	indexed := p.head == nil || p.cost == stages.Cost{} || aligned != nil
	for i := range p.shares {
		share := &p.shares[i]
		identity := []any{shared}
		if indexed {
			identity = append(identity, i)
		}
		if share.shard != nil {
			identity = append(identity, share.shard.ID)
		}
		for _, spans := range [][]span{share.spans, share.bypass} {
			identity = append(identity, len(spans))
			for _, s := range spans {
				identity = append(identity, s.sum, s.block, s.start, s.end, s.at)
			}
		}
		for _, s := range aligned {
			if manifests := s.table.phase.manifests; i < len(manifests) {
				identity = append(identity, manifests[i].Files[s.name].Sum)
			}
		}
		share.key = digest(identity...)
	}
	for _, earlier := range p.after {
		p.counted = digest(p.counted, earlier.counted)
		for _, m := range earlier.manifests {
			p.counted = digest(p.counted, m.Rows, m.Read)
		}
	}
}

// steps lists all that run in the phase.
func (p *phase) steps() (steps []*step) {
	if p.head != nil {
		steps = append(steps, p.head)
	}
	for _, t := range p.tables {
		steps = append(steps, t.steps...)
	}
	return steps
}

// sum hashes every shard of the spill. One with no rows enters by its task's key, so an empty table can make a step follow its input.
func (s *spill) sum() string {
	var sums []any
	for i, m := range s.table.phase.manifests {
		if file, written := m.Files[s.name]; written {
			sums = append(sums, file.Sum)
		} else {
			sums = append(sums, s.table.phase.shares[i].key)
		}
	}
	return digest(sums...)
}
