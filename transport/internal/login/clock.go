package login

import (
	"context"
	"time"
)

// clock ends a context when a time limit runs out. Unlike a deadline, it can
// be stopped while a person types.
type clock struct {
	limit  time.Duration
	timer  *time.Timer
	cancel context.CancelFunc
}

func startClock(parent context.Context, limit time.Duration) (context.Context, *clock) {
	ctx, cancel := context.WithCancel(parent)
	return ctx, &clock{limit, time.AfterFunc(limit, cancel), cancel}
}

// pause stops the clock until resume, which grants the whole limit again.
func (c *clock) pause() (resume func()) {
	c.timer.Stop()
	return c.restart
}

// allowTouch gives time to touch a security key or confirm a key's use, which
// cannot be told apart from a hung program.
func (c *clock) allowTouch() (resume func()) {
	c.timer.Reset(max(c.limit, 2*time.Minute))
	return c.restart
}

func (c *clock) restart() { c.timer.Reset(c.limit) }

func (c *clock) stop() {
	c.timer.Stop()
	c.cancel()
}
