package dedup

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/forest"
	"lodepipe/internal/jaccard"
	"lodepipe/stages"
	"lodepipe/stages/keyed"
)

// sliceRows are shingled or searched on one seat.
const sliceRows = 64

// rowCost is a row's own bytes in a block, in elements.
const rowCost = 4

// verifier compares the rows of one component after another.
//
// It holds a component's first rows, as many as fit in memory, and settles
// them in order. The rows after that block are searched in it, and those that
// still matter wait in the stash, where they are treated as the component was.
type verifier struct {
	*minHash
	task   stages.Task
	stash  stages.Stash
	probe  jaccard.Probe
	probes []jaccard.Probe // by seat
	index  jaccard.Index

	component int64
	// The block's sets and positions. Once it is settled, it takes no more.
	sets      [][]uint64
	positions []int64
	elements  int64
	settled   bool
	// waiting counts the stashed rows, and othersWait says that some are from the other input.
	waiting    int
	othersWait bool

	matches matchList
	// With transitive linkage every row of the component is in clusters, and the block starts at base.
	clusters  forest.Forest
	clustered []int64
	base      int
	members   memberList
}

func (m *minHash) openVerifier(task stages.Task) (stages.Operator, error) {
	return &verifier{minHash: m, task: task, stash: task.Stash(), probes: make([]jaccard.Probe, task.Pool().Size())}, nil
}

// eachRow runs work on the pool for the rows of a batch.
func eachRow(ctx context.Context, task stages.Task, rows int, work func(seat, row int)) error {
	return task.Pool().Each(ctx, (rows+sliceRows-1)/sliceRows, func(seat, i int) error {
		for row := i * sliceRows; row < min(rows, (i+1)*sliceRows); row++ {
			work(seat, row)
		}
		return nil
	})
}

func (m *minHash) setsOf(ctx context.Context, task stages.Task, batch arrow.Record) ([][]uint64, error) {
	texts := columnar.Strings(batch, textColumn)
	sets, scratch := make([][]uint64, texts.Len()), make([][]uint64, task.Pool().Size())
	return sets, eachRow(ctx, task, len(sets), func(seat, row int) {
		scratch[seat] = m.shinglers[seat].Set(scratch[seat][:0], texts.Value(row))
		sets[row] = slices.Clone(scratch[seat])
	})
}

func (v *verifier) Push(ctx context.Context, batch stages.Batch) error {
	sets, err := v.setsOf(ctx, v.task, batch)
	components := columnar.Values[int64](batch, component)
	for start, end := 0, 0; err == nil && start < len(sets); start = end {
		for end < len(sets) && components[end] == components[start] {
			end++
		}
		if components[start] != v.component {
			v.component, err = components[start], v.finish(ctx)
		}
		if err == nil {
			err = v.take(ctx, batch, sets, start, end)
		}
	}
	if err != nil {
		return err
	}
	return v.emit()
}

func (v *verifier) emit() error {
	if v.transitive {
		return v.members.emit(v.task, 0, 1)
	}
	return v.task.Emit(0, v.matches.drain())
}

// take is given a range of a batch's rows, all of the current component.
func (v *verifier) take(ctx context.Context, batch arrow.Record, sets [][]uint64, start, end int) error {
	positions := columnar.Values[int64](batch, keyed.At)
	for ; start < end && !v.settled; start++ {
		v.sets, v.positions = append(v.sets, sets[start]), append(v.positions, positions[start])
		if v.elements += int64(len(sets[start])) + rowCost; v.elements*jaccard.BytesPerElement > v.task.Memory() {
			if err := v.settle(ctx); err != nil {
				return err
			}
		}
	}
	if start == end {
		return nil
	}
	open, err := v.search(ctx, sets[start:end], positions[start:end])
	if err != nil {
		return err
	}
	v.waiting += len(open)
	return v.stash.Add(columnar.Take(batch.NewSlice(int64(start), int64(end)), open))
}

// settle decides the block's rows, and leaves in the index those that later rows may match.
func (v *verifier) settle(ctx context.Context) error {
	v.settled = true
	v.index.Reset(v.threshold, v.sets)
	for row, set := range v.sets {
		if row%1024 == 1023 && ctx.Err() != nil {
			return ctx.Err()
		}
		at, matchable := v.positions[row], v.against == nil || v.positions[row] < 0
		if v.transitive {
			v.link(set, at, v.base+row)
		} else if at >= 0 {
			if member, similarity := v.index.First(&v.probe, set); member >= 0 {
				v.match(at, member, similarity)
				matchable = false
			}
		}
		if matchable {
			v.index.Add(&v.probe, row)
		}
	}
	return nil
}

func (v *verifier) match(at int64, member int, similarity float64) {
	first := v.positions[member]
	v.matches.add(at, max(first, ^first), similarity)
}

func (v *verifier) link(set []uint64, at int64, row int) {
	if row == len(v.clusters) {
		v.clusters, v.clustered = append(v.clusters, 0), append(v.clustered, at)
	}
	v.index.Link(&v.probe, set, v.clusters, row, v.base)
}

// search looks for rows in the settled block, and returns those that a later block must see.
func (v *verifier) search(ctx context.Context, sets [][]uint64, positions []int64) (open []int32, err error) {
	members, similarities := slices.Repeat([]int{-1}, len(sets)), make([]float64, len(sets))
	if !v.transitive {
		err = eachRow(ctx, v.task, len(sets), func(seat, row int) {
			if positions[row] >= 0 {
				members[row], similarities[row] = v.index.First(&v.probes[seat], sets[row])
			}
		})
	}
	for row, at := range positions {
		if v.transitive {
			v.link(sets[row], at, v.base+len(v.sets)+v.waiting+row)
		}
		if v.othersWait = v.othersWait || at < 0; members[row] >= 0 {
			v.match(at, members[row], similarities[row])
		} else if v.against == nil || v.othersWait {
			open = append(open, int32(row))
		}
	}
	return open, err
}

// finish settles what is left of the component.
func (v *verifier) finish(ctx context.Context) error {
	for {
		if !v.settled {
			if err := v.settle(ctx); err != nil {
				return err
			}
		}
		waiting := v.waiting
		v.base += len(v.sets)
		clear(v.sets)
		v.sets, v.positions, v.elements, v.settled, v.waiting, v.othersWait = v.sets[:0], v.positions[:0], 0, false, 0, false
		if waiting == 0 {
			return v.finishClusters()
		}
		for batch, err := range v.stash.Drain() {
			var sets [][]uint64
			if err == nil {
				sets, err = v.setsOf(ctx, v.task, batch)
			}
			if err == nil {
				err = v.take(ctx, batch, sets, 0, len(sets))
			}
			if err == nil {
				err = v.emit()
			}
			if err != nil {
				return err
			}
		}
	}
}

// finishClusters lists the rows that are linked to another, under the position of their cluster's first.
func (v *verifier) finishClusters() error {
	listed := make([]bool, len(v.clusters))
	for row, at := range v.clustered {
		if root := v.clusters.Root(row); root != row {
			if !listed[root] {
				v.members.add(v.clustered[root], v.clustered[root])
			}
			listed[root] = true
			v.members.add(at, v.clustered[root])
		}
		if err := v.members.emit(v.task, 0, columnar.BatchRows); err != nil {
			return err
		}
	}
	v.clusters, v.clustered, v.base = v.clusters[:0], v.clustered[:0], 0
	return nil
}

func (v *verifier) Flush(ctx context.Context) error {
	if err := v.finish(ctx); err != nil {
		return err
	}
	return v.emit()
}

func (v *verifier) Close() { v.stash.Close() }

// openScorer matches each row of a cluster to its first, however little they share.
func (m *minHash) openScorer(task stages.Task) (stages.Operator, error) {
	var probe jaccard.Probe
	return stages.PushFunc(func(ctx context.Context, batch stages.Batch) error {
		sets, err := m.setsOf(ctx, task, batch)
		if err != nil {
			return err
		}
		var matches matchList
		firsts := columnar.Values[int64](batch, component)
		for row, at := range columnar.Values[int64](batch, keyed.At) {
			if at == firsts[row] {
				probe.Load(sets[row])
			} else {
				similarity, _ := probe.Similarity(sets[row], 0)
				matches.add(at, firsts[row], similarity)
			}
		}
		return task.Emit(0, matches.drain())
	}), nil
}
