package remote

import (
	"context"
	"time"
)

// Silence is counted in ticks, not on a clock, so that a pause of this
// process is not held against the other end.
const (
	tick       = time.Second
	probeAfter = 4
	deadAfter  = 13
	// A gap of sleepGap between ticks means that the machine slept. The link
	// is then probably gone, and gets only wakeGrace ticks to answer.
	sleepGap  = 10 * time.Second
	wakeGrace = 5
)

type verdict int

const (
	alive verdict = iota
	doubtful
	dead
)

// silence judges a link from one look at it per tick.
type silence struct {
	life  uint64
	quiet int
	last  time.Time
}

func (s *silence) observe(now time.Time, life uint64) verdict {
	now = now.Round(0) // the monotonic clock stands still during sleep
	slept := !s.last.IsZero() && now.Sub(s.last) > sleepGap
	heard := life != s.life
	s.last = now
	s.life = life
	switch {
	case slept:
		s.quiet = deadAfter - wakeGrace
		return doubtful
	case heard:
		s.quiet = 0
		return alive
	}
	s.quiet++
	switch {
	case s.quiet >= deadAfter:
		return dead
	case s.quiet == probeAfter:
		return doubtful
	}
	return alive
}

// watch returns false when life has stood still for too long in spite of
// probe, which must not block, and true when ctx ends.
func watch(ctx context.Context, life func() uint64, probe func()) bool {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var s silence
	for {
		select {
		case <-ctx.Done():
			return true
		case <-ticker.C:
		}
		switch s.observe(time.Now(), life()) {
		case doubtful:
			probe()
		case dead:
			return false
		}
	}
}
