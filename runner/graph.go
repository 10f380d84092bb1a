package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/jobs"
	"lodepipe/stages"
)

// graph is a plan cut into phases.
type graph struct {
	tables map[*stages.Table]*table
	// phases are in an order in which they can run.
	phases []*phase
	sinks  map[*stages.Sink]*sink
	// findings are the tables that the report and the summary are made from.
	findings map[*stages.Table]*spill
}

// table is a planned table, with its readers in the phase that computes it.
type table struct {
	*stages.Table
	stage string
	// key hashes the options and models that shape the rows. Each task's key adds the data.
	key   string
	phase *phase
	// sourceBytes is the size of each source that the table derives from.
	sourceBytes map[*stages.Source]int64

	steps  []*step
	spills []*spill
	sinks  []*sink
}

// step is a planned step, placed in a phase.
type step struct {
	*stages.Step
	stage   string
	outputs []*table
	// spills holds each input, or nil for a first input that streams.
	spills []*spill
	// needs are the columns of the first input that it must be given.
	needs []string
}

// spill is a table written to the work folder for later phases, dealt by one route.
type spill struct {
	table *table
	name  string
	route stages.Route
	// parts is the number of tasks that a ByKey route deals to.
	parts int
	// of is the table that a ByPosition route refers to.
	of *table
	// steady asks for blocks that follow from the rows alone, not from how they were batched.
	steady bool
	needs  []string
	schema *arrow.Schema
}

// sink is a planned output, encoded in the phase that computes its table.
type sink struct {
	*stages.Sink
	stage string
	name  string
	table *table
}

// digest hashes values by their printed form.
func digest(values ...any) string {
	hash := sha256.New()
	for _, value := range values {
		_, _ = fmt.Fprintf(hash, "%q\n", fmt.Sprint(value))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func compile(plan *jobs.Plan, prepared map[*jobs.Stage]string, version string) *graph {
	c := compiler{graph: &graph{tables: map[*stages.Table]*table{}, sinks: map[*stages.Sink]*sink{}, findings: map[*stages.Table]*spill{}}}
	for _, stage := range plan.Stages {
		c.stage, c.key = stage.Name, digest(version, stage.Name, stage.Kind, stage.Options, stage.Digests, prepared[stage])
		if stage.Input != nil {
			c.table(stage.Input)
		}
		for _, planned := range stage.Steps {
			c.addStep(planned)
		}
		for _, output := range stage.Outputs {
			c.table(output.Table)
		}
		if stage.Report != nil {
			c.addFindings(stage.Report)
		}
		if stage.Figures != nil {
			c.addFindings(&stage.Figures.Report)
		}
		for _, planned := range stage.Sinks {
			t := c.table(planned.Table)
			s := &sink{planned, stage.Name, digest(c.key, t.key, planned.Path), t}
			c.sinks[planned], t.sinks = s, append(t.sinks, s)
			t.phase.include(stage.Name, s.name)
		}
	}
	for _, prune := range slices.Backward(c.pruning) {
		prune()
	}
	c.finish()
	return c.graph
}

type compiler struct {
	*graph
	// stage and key belong to the stage being compiled.
	stage, key string
	// pruning, run backwards, carries the needed columns from readers to writers.
	pruning []func()
}

func (c *compiler) newPhase(p *phase) *phase {
	c.phases = append(c.phases, p)
	return p
}

func (c *compiler) newTable(planned *stages.Table, p *phase, key string, from ...*table) *table {
	t := &table{Table: planned, stage: c.stage, key: digest(key, planned.Port, planned.Schema), phase: p, sourceBytes: map[*stages.Source]int64{}}
	for _, upstream := range from {
		for source, size := range upstream.sourceBytes {
			t.sourceBytes[source] = size
		}
	}
	c.tables[planned], p.tables = t, append(p.tables, t)
	return t
}

// table returns a planned table, starting the phase of a source or union that is new.
func (c *compiler) table(planned *stages.Table) *table {
	if t, ok := c.tables[planned]; ok {
		return t
	}
	if planned.Source != nil {
		return c.addSource(planned)
	}
	p := c.newPhase(&phase{})
	var members []*table
	var keys []string
	for _, member := range planned.Union {
		t := c.table(member)
		members, keys = append(members, t), append(keys, t.key)
		p.union = append(p.union, c.spill(t, nil, 0))
		p.after = append(p.after, t.phase)
	}
	union := c.newTable(planned, p, digest(keys), members...)
	c.pruning = append(c.pruning, func() {
		for _, member := range p.union {
			member.needs = append(member.needs, union.needs()...)
		}
	})
	return union
}

func (c *compiler) addSource(planned *stages.Table) *table {
	at := slices.IndexFunc(c.phases, func(p *phase) bool { return p.source == planned.Source })
	if at < 0 {
		at = len(c.phases)
		c.newPhase(&phase{source: planned.Source, sourceStage: c.stage}).include(c.stage, c.key)
	}
	t, long := c.newTable(planned, c.phases[at], c.key), false
	for _, shard := range planned.Source.Shards {
		t.sourceBytes[planned.Source] += shard.Bytes
		long = long || shard.Bytes > longShardBytes
	}
	if long && planned.Port == 0 && !planned.Source.Derived {
		return c.recut(t)
	}
	return t
}

// addStep fuses a step into the phase of its first input, or starts a phase with it.
func (c *compiler) addStep(planned *stages.Step) {
	s := &step{Step: planned, stage: c.stage, spills: make([]*spill, len(planned.Inputs))}
	inputs := make([]*table, len(planned.Inputs))
	identity := []any{c.key, planned.Name}
	for i, input := range planned.Inputs {
		inputs[i] = c.table(input.Table)
		identity = append(identity, inputs[i].key)
	}
	parts := partitionCount(inputs)
	var sides []*phase
	for i := 1; i < len(inputs); i++ {
		s.spills[i] = c.spill(inputs[i], planned.Inputs[i].Route, parts)
		sides = append(sides, inputs[i].phase)
	}
	first, p := planned.Inputs[0], inputs[0].phase
	streams := first.Route == nil && first.Order == nil && planned.Cost == stages.Cost{}
	switch {
	case streams && !slices.ContainsFunc(sides, func(side *phase) bool { return side.follows(p) }):
		inputs[0].steps = append(inputs[0].steps, s)
	case streams && first.Table.Source != nil && p.source != nil && p.source.Cheap && first.Table.Port == 0:
		p = c.newPhase(&phase{head: s, source: p.source, sourceStage: p.sourceStage, after: []*phase{p}})
	case s.bypassed():
		s.spills[0] = steadySpill(inputs[0], first.Reads)
		p = c.newPhase(&phase{head: s, after: []*phase{p}, cost: planned.Cost})
	default:
		s.spills[0] = c.spill(inputs[0], first.Route, parts)
		p = c.newPhase(&phase{head: s, after: []*phase{p}})
		if first.Route == nil {
			p.cost = planned.Cost
		}
	}
	p.after = append(p.after, sides...)
	key := digest(identity...)
	p.include(c.stage, key)
	for _, output := range planned.Tables() {
		s.outputs = append(s.outputs, c.newTable(output, p, key, inputs...))
	}
	c.pruning = append(c.pruning, s.prune)
	if planned.Cost != (stages.Cost{}) {
		c.isolate(s)
	}
}

// partitionCount follows from the job's input alone, so that every input of a step is dealt alike.
func partitionCount(inputs []*table) int {
	var size int64
	for _, input := range inputs {
		for _, bytes := range input.sourceBytes {
			size += bytes
		}
	}
	return int(stages.Coarse(min(max(1, size/(16<<20), min(8, size>>20)), 1024), 3))
}

func (c *compiler) spill(t *table, route stages.Route, parts int) *spill {
	s := &spill{table: t}
	switch route := route.(type) {
	case stages.ByKey:
		s.route, s.parts, s.needs = route, parts, slices.Clone(route.Columns)
		s.name = digest(t.key, route.Columns, parts)
	case stages.ByPosition:
		s.route, s.of, s.needs = route, c.table(route.Of), []string{route.Column}
		s.name = digest(t.key, route.Column, s.of.key)
	default:
		s.name = t.key
	}
	return t.addSpill(s)
}

// addSpill returns s, or the spill of that name which the table already has.
func (t *table) addSpill(s *spill) *spill {
	if at := slices.IndexFunc(t.spills, func(other *spill) bool { return other.name == s.name }); at >= 0 {
		return t.spills[at]
	}
	t.spills = append(t.spills, s)
	return s
}

func (s *step) prune() {
	for i, input := range s.Inputs {
		needs := slices.Clone(input.Reads)
		for _, key := range input.Order {
			needs = append(needs, key.Column)
		}
		if i == 0 {
			for port, output := range s.Outputs {
				if output.Passes && !s.bypassed() {
					needs = append(needs, s.outputs[port].needs()...)
				}
			}
			s.needs = among(input.Table.Schema, needs)
		}
		if s.spills[i] != nil {
			s.spills[i].needs = append(s.spills[i].needs, needs...)
		}
	}
}

// needs lists the columns that the table's readers use.
func (t *table) needs() []string {
	var needs []string
	for _, s := range t.steps {
		needs = append(needs, s.needs...)
	}
	for _, s := range t.spills {
		needs = append(needs, s.needs...)
	}
	for _, s := range t.sinks {
		needs = slices.Concat(needs, s.Columns, s.PartitionBy)
	}
	return among(t.Schema, needs)
}

// among returns the schema's columns that are in names, in the schema's order.
func among(schema *arrow.Schema, names []string) []string {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	return slices.DeleteFunc(columnar.Names(schema), func(name string) bool { return !wanted[name] })
}

// finish keys the phases and puts each after those that it reads.
func (c *compiler) finish() {
	var ordered []*phase
	var place func(*phase)
	place = func(p *phase) {
		if slices.Contains(ordered, p) {
			return
		}
		for _, earlier := range p.after {
			place(earlier)
		}
		for _, t := range p.tables {
			p.key = digest(p.key, t.key)
			for _, s := range t.spills {
				s.schema = columnar.SelectFields(t.Schema, among(t.Schema, s.needs))
				p.key = digest(p.key, s.name, s.schema)
			}
		}
		ordered = append(ordered, p)
	}
	for _, p := range c.phases {
		if p.source == nil || !p.source.Derived || slices.ContainsFunc(p.tables, (*table).isRead) {
			place(p)
		}
	}
	c.phases = ordered
}

func (t *table) isRead() bool { return len(t.steps)+len(t.spills)+len(t.sinks) > 0 }
