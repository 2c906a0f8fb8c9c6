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

// pause returns the time that is left, which is zero only with no limit.
func (c *clock) pause() (left time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.timer == nil {
		return 0
	}
	if c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return max(c.left, 1)
}

// resume ends a pause, of which counted is charged all the same.
func (c *clock) resume(counted time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left -= counted
	if c.pauses--; c.pauses == 0 && c.timer != nil {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}
