package host

import (
	"sync"
	"time"
)

// clock is a time limit that can be paused. Pauses may overlap.
type clock struct {
	mu     sync.Mutex
	timer  *time.Timer // nil with no limit
	left   time.Duration
	since  time.Time
	pauses int
}

// start has expire called once the clock has run for limit, unless that is zero.
func (c *clock) start(limit time.Duration, expire func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if limit > 0 {
		c.timer, c.left, c.since = time.AfterFunc(limit, expire), limit, time.Now()
	}
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 && c.timer != nil {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses--; c.pauses == 0 && c.timer != nil {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}
