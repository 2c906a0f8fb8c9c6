// Package awake keeps time limits that stand still while this process does:
// when the laptop sleeps, or the controller is frozen.
package awake

import (
	"context"
	"sync"
	"time"
)

// Limit is an amount of time in which this process is running.
type Limit struct {
	// Time is the limit, or zero for none.
	Time time.Duration
	// Cause ends the context once the time is up.
	Cause error
	// Held, if set, stops the clock while it reports true.
	Held func() bool
	// Renewed, if set, starts the count again whenever it reports true.
	Renewed func() bool
}

// maxStep is how often the clock is read, at the least. A gap of more than two
// steps between readings is time in which the process stood still.
const maxStep = 250 * time.Millisecond

// Start returns a context that ends with the limit. stop ends it too, and
// returns the time that was counted.
func (l Limit) Start(parent context.Context) (ctx context.Context, stop func() time.Duration) {
	ctx, cancel := context.WithCancelCause(parent)
	step := maxStep
	if l.Time > 0 {
		step = min(max(l.Time/20, time.Millisecond), maxStep)
	}
	var counted time.Duration
	var counting sync.WaitGroup
	last := time.Now()
	counting.Go(func() {
		tick := time.NewTicker(step)
		defer tick.Stop()
		for ctx.Err() == nil {
			select {
			case <-tick.C:
			case <-ctx.Done():
			}
			now := time.Now()
			switch {
			case l.Renewed != nil && l.Renewed():
				counted = 0
			case l.Held == nil || !l.Held():
				counted += min(now.Sub(last), 2*step)
			}
			last = now
			if l.Time > 0 && counted >= l.Time {
				cancel(l.Cause)
			}
		}
	})
	return ctx, func() time.Duration {
		cancel(nil)
		counting.Wait()
		return counted
	}
}
