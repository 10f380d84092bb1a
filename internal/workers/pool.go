// Package workers is the one pool on which a run's parallel work executes.
//
// The pool has a fixed number of numbered seats. A piece of work holds one
// seat while it runs, so state indexed by seat needs no lock, and native calls
// never outnumber the workers that the user asked for.
package workers

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Pool is safe for concurrent use.
type Pool struct{ seats chan int }

// New returns a pool with size seats.
func New(size int) *Pool {
	p := &Pool{seats: make(chan int, size)}
	for seat := range size {
		p.seats <- seat
	}
	return p
}

// Size is the number of seats. Results must not depend on it.
func (p *Pool) Size() int { return cap(p.seats) }

// Each calls work for every i in [0, n), starting them in order, and waits.
// It returns the error of the lowest i that failed. work must not call Each
// or wait for other work, since it holds a seat.
func (p *Pool) Each(ctx context.Context, n int, work func(seat, i int) error) error {
	var (
		next    atomic.Int64
		stopped atomic.Bool
		group   sync.WaitGroup
	)
	errs := make([]error, n)
	drain := func() {
		for !stopped.Load() && next.Load() < int64(n) {
			seat := <-p.seats
			if i := int(next.Add(1) - 1); i < n {
				if errs[i] = ctx.Err(); errs[i] == nil {
					errs[i] = Guard(func() error { return work(seat, i) })
				}
				if errs[i] != nil {
					stopped.Store(true)
				}
			}
			p.seats <- seat
		}
	}
	for range min(n, p.Size()) - 1 {
		group.Go(drain)
	}
	drain()
	group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Guard turns a panic in work into an error, so that a run still cleans up.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
