package faults

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Sweep fails the nth storage operation of the second night, for every n, in each way that it can fail.
// Operators run side by side, so which one is the nth may vary; what is checked holds for any of them.
func (b *Baseline) Sweep(t *testing.T) {
	var next, trials, resumed atomic.Int64
	var group sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() {
			for reached := true; reached && !t.Failed(); {
				nth, visible := int(next.Add(1)), false
				for _, mode := range []mode{crash, refusal, lostReply} {
					if mode == lostReply && !visible {
						break
					}
					store := &faulty{inner: b.store, mode: mode, nth: nth}
					tasks, err := b.disturb(t.Context(), store)
					if err != nil {
						t.Errorf("%s at operation %d (%s): %v", mode, nth, store.struck, err)
					}
					reached, visible = store.struck != "", store.visible
					trials.Add(1)
					resumed.Add(int64(min(tasks, 1)))
				}
			}
		})
	}
	group.Wait()
	t.Logf("%d operations, %d disturbed runs, %d reruns that resumed", next.Load(), trials.Load(), resumed.Load())
	if resumed.Load() == 0 && !t.Failed() {
		t.Error("no rerun resumed any task")
	}
}

// disturb runs the second night on a faulty store, and again on a sound one. It returns the tasks that this resumed.
func (b *Baseline) disturb(ctx context.Context, store *faulty) (resumed int, _ error) {
	trial, err := b.Start(ctx, fmt.Sprint(store.mode, store.nth))
	if err != nil {
		return 0, err
	}
	_, failure := trial.run(ctx, store)
	if failure != nil && !strings.Contains(failure.Error(), errInjected.Error()) {
		return 0, fmt.Errorf("the error hides its cause: %w", failure)
	}
	fresh, err := trial.CheckWhole(ctx)
	if err != nil {
		return 0, err
	}
	published := fresh == len(b.Outputs)
	if failure == nil && !published {
		return 0, errors.New("the run succeeded, but an output is old")
	}
	// After a run that says that it failed, nobody has read its changes, so the rerun must list them again.
	finished := failure == nil || published && store.mode == lostReply
	summary, err := trial.run(ctx, &faulty{inner: b.store})
	if err != nil {
		return 0, fmt.Errorf("the rerun failed: %w", err)
	}
	return summary.Resumed, trial.Finish(ctx, finished)
}
