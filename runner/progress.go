package runner

import (
	"sync"
	"sync/atomic"
	"time"
)

// meter reports one phase's progress.
type meter struct {
	shares []share
	// rows are the rows done in each task.
	rows []atomic.Int64

	mu sync.Mutex
	// The finished tasks' rows per byte estimate a source's total.
	finishedRows, finishedBytes, resumed int64

	stop func()
}

func (r *run) startMeter(index int, shares []share) *meter {
	m := &meter{shares: shares, rows: make([]atomic.Int64, len(shares)), stop: func() {}}
	if r.Progress == nil {
		return m
	}
	started := time.Now()
	report := func() {
		progress := m.read()
		progress.Phase, progress.Phases, progress.Stages = index+1, len(r.phases), r.phases[index].stages
		progress.Elapsed = time.Since(started)
		r.Progress(progress)
	}
	stopping := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for ticks := time.Tick(200 * time.Millisecond); ; report() {
			select {
			case <-stopping:
				return
			case <-ticks:
			}
		}
	})
	m.stop = func() {
		close(stopping)
		reporter.Wait()
	}
	return m
}

func (m *meter) finish(task int, rows int64, resumed bool) {
	m.rows[task].Store(rows)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finishedRows, m.finishedBytes = m.finishedRows+rows, m.finishedBytes+m.shares[task].bytes
	if resumed {
		m.resumed += rows
	}
}

func (m *meter) read() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	progress := Progress{Resumed: m.resumed}
	var bytes int64
	for i, share := range m.shares {
		progress.Rows += m.rows[i].Load()
		progress.Total, bytes = progress.Total+share.rows, bytes+share.bytes
	}
	if progress.Total == 0 && m.finishedBytes > 0 {
		progress.Total = max(progress.Rows, int64(float64(m.finishedRows)*float64(bytes)/float64(m.finishedBytes)))
	}
	return progress
}
