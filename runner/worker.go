package runner

import (
	"errors"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/internal/workers"
	"lodepipe/stages"
)

// queueLength is the number of batches that wait in front of an operator.
const queueLength = 2

// worker is one goroutine of a task, and the stages.Task of its operator.
type worker struct {
	*task
	stage   string
	step    *step
	outlets []*outlet
	// idle is the time spent waiting for queues.
	idle time.Duration
}

// start runs work, and ends the worker's outlets only if it succeeds, so that a failed task flushes nothing.
func (w *worker) start(work func() error) {
	w.group.Go(func() error {
		started := time.Now()
		if err := workers.Guard(work); err != nil {
			var blame *stages.RowError
			if errors.As(err, &blame) && blame.Table == nil {
				blame.Table = w.step.Inputs[0].Table
			}
			return &stageError{w.stage, err}
		}
		w.record(func(m *manifest) {
			m.Busy[w.stage] += time.Since(started) - w.idle
			for _, o := range w.outlets {
				if o.table != nil {
					m.Rows[o.table.key] = o.rows
				}
			}
		})
		for _, o := range w.outlets {
			for _, queue := range o.queues {
				close(queue)
			}
		}
		return nil
	})
}

// operate starts an operator and returns its queue.
func (w *worker) operate(open func(stages.Task) (stages.Operator, error)) chan stages.Batch {
	queue := make(chan stages.Batch, queueLength)
	w.start(func() error {
		operator, err := open(w)
		if err != nil {
			return err
		}
		defer operator.Close()
		for {
			waiting := time.Now()
			select {
			case <-w.ctx.Done():
				return w.ctx.Err()
			case batch, more := <-queue:
				if w.idle += time.Since(waiting); !more {
					return operator.Flush(w.ctx)
				}
				if err := operator.Push(w.ctx, batch); err != nil {
					return err
				}
			}
		}
	})
	return queue
}

func (w *worker) send(o *outlet, batch stages.Batch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	columnar.CountNulls(batch.Columns()...)
	waiting := time.Now()
	for _, queue := range o.queues {
		select {
		case queue <- batch:
		case <-w.ctx.Done():
		}
	}
	w.idle += time.Since(waiting)
	o.rows += batch.NumRows()
	return w.ctx.Err()
}

func (w *worker) Emit(output int, batch arrow.Record) error {
	o := w.outlets[output]
	return w.send(o, stages.Batch{Record: batch, Start: stages.ShardStart(w.index) + stages.Position(o.rows)})
}

func (w *worker) Needs(output int) []string { return w.step.outputs[output].needs() }

func (w *worker) Side(input int) columnar.Batches {
	s, planned := w.step.spills[input], w.step.Inputs[input]
	return func(yield func(arrow.Record, error) bool) {
		for batch, err := range w.inOrder(s, s.read(w.ctx, w.Store, planned.Route, w.index), planned.Order) {
			if !yield(batch.Record, err) {
				return
			}
		}
	}
}

func (w *worker) Ordinals(table *stages.Table) stages.Ordinals {
	w.numbered.Store(true)
	return w.tables[table].ordinals()
}

func (w *worker) Pool() *workers.Pool { return w.pool }
func (w *worker) Progress(rows int64) { w.done.Add(rows) }

func (w *worker) Count(name string, n int64) {
	w.record(func(m *manifest) {
		if m.Counts[w.stage] == nil {
			m.Counts[w.stage] = map[string]int64{}
		}
		m.Counts[w.stage][name] += n
	})
}
