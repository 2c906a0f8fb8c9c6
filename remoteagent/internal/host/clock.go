package host

import (
	"context"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// limit returns a context that ends when the job does, or when its clock has
// run for that long from now. Zero is no limit.
func (j *job) limit(limit time.Duration) context.Context {
	ctx, expire := context.WithCancelCause(j.life)
	j.clock.start(limit, func() { expire(jobs.Errorf(jobs.CodeTimeout, "the job ran past its time limit of %v", j.spec.Timeout)) })
	return ctx
}

func (j *job) TimeLeft() time.Duration { return j.clock.remaining() }

func (j *job) Overtime(more time.Duration) context.Context { return j.limit(more) }

// clock is a time limit that can be paused. Pauses may overlap.
type clock struct {
	mu     sync.Mutex
	timer  *time.Timer // nil with no limit
	left   time.Duration
	since  time.Time
	pauses int
}

// start has expire called once the clock has run for limit, unless that is zero.
// An earlier limit that has passed still expires.
func (c *clock) start(limit time.Duration, expire func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if limit > 0 {
		c.timer, c.left, c.since = time.AfterFunc(limit, expire), limit, time.Now()
	}
}

// remaining is the time that is left, which is zero with no limit too.
func (c *clock) remaining() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil && c.pauses == 0 {
		return max(c.left-time.Since(c.since), 0)
	}
	return max(c.left, 0)
}

// pause stops the clock, and returns the time that is left, which is zero only with no limit.
func (c *clock) pause() (left time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.timer == nil {
		return 0
	}
	if c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return max(c.left, 1)
}

// resume ends a pause. counted is the part of it that uses up the limit all the same, such as the time that a model took.
func (c *clock) resume(counted time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left -= counted
	c.pauses--
	if c.pauses == 0 && c.timer != nil {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}
