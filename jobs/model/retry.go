package model

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second

	firstContactTries = 3
	stallTries        = 3
	serverTries       = 10
	// maxOffline counts only time awake, as the monotonic clock does.
	maxOffline   = time.Hour
	maxThrottled = 15 * time.Minute
)

// patience is what one turn has spent on faults. Each kind has its own
// allowance, so that a lost network does not use up the tries.
type patience struct {
	tries              [faultKinds]int
	offline, throttled time.Duration
}

// next says whether to try again after a fault, and when. The service asked
// for a wait of after (negative if it did not), the attempt lasted took, and
// known says that the endpoint has answered before.
func (p *patience) next(f fault, after, took time.Duration, known bool) (time.Duration, bool) {
	wait := min(firstBackoff<<min(p.tries[f], 10), maxBackoff)
	wait -= rand.N(wait / 4) // so that parallel jobs drift apart
	p.tries[f]++
	switch f {
	case faultNetwork:
		if !known {
			// A host that drops packets has used up a whole connect timeout.
			return wait, p.tries[f] < firstContactTries && took < connectTimeout
		}
		p.offline += took + wait
		return wait, p.offline <= maxOffline
	case faultRateLimit:
		wait = max(wait, after)
		p.throttled += wait
		return wait, p.throttled <= maxThrottled
	case faultServer:
		if after >= 0 {
			wait = after
		}
		return wait, p.tries[f] < serverTries && wait <= maxThrottled
	case faultStall:
		return wait, p.tries[f] < stallTries
	}
	return 0, false
}

// retryAfter is the wait that a service asked for, or else negative.
func retryAfter(err error, now time.Time) time.Duration {
	var e *ServiceError
	if !errors.As(err, &e) {
		return -1
	}
	const longest = 365 * 24 * time.Hour // keeps sums from overflowing
	number := func(name string, unit time.Duration) (time.Duration, bool) {
		n, err := strconv.ParseFloat(e.header.Get(name), 64)
		return time.Duration(min(n*float64(unit), float64(longest))), err == nil && n >= 0
	}
	if wait, ok := number("Retry-After-Ms", time.Millisecond); ok {
		return wait
	}
	if wait, ok := number("Retry-After", time.Second); ok {
		return wait
	}
	if date, err := http.ParseTime(e.header.Get("Retry-After")); err == nil {
		return min(max(date.Sub(now), 0), longest)
	}
	return -1
}
