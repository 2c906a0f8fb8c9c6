package fetch

import (
	"context"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const (
	minWindow   = 128 << 10
	firstWindow = 2 << 20
	maxWindow   = 6 << 20
	// gain lets the window grow for as long as the link keeps up.
	gain = 1.25
	// handling is allowed for the work on a batch at both ends.
	handling = 15 * time.Millisecond
	// rateLife is how long the best rate counts, at least.
	rateLife = time.Second
)

// pace bounds the bytes that are awaited at once to a little more than the link
// carries in a round trip. Any more would only queue, in front of a cancel's
// answer and of everything else that shares the connection.
type pace struct {
	mu    sync.Mutex
	freed chan struct{}
	// window is the bound on awaited.
	window, awaited int
	delivered       int64
	roundTrip       time.Duration
	// best is the highest rate since began, in bytes a second, and bestBefore that of the period before.
	best, bestBefore float64
	began            time.Time
}

func newPace() *pace {
	return &pace{freed: make(chan struct{}, 1), window: firstWindow, roundTrip: time.Hour, began: time.Now()}
}

// batchSize keeps several calls under way, so that the link is busy while one is stored.
func (p *pace) batchSize() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return min(p.window/8, jobs.MaxOutputRead)
}

// timed notes how long a call took.
func (p *pace) timed(took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.roundTrip = min(p.roundTrip, took)
}

// take waits until there is room for a call of this weight, or until ctx ends. It has one caller at a time.
func (p *pace) take(ctx context.Context, weight int) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.awaited >= p.window && ctx.Err() == nil {
		p.mu.Unlock()
		select {
		case <-p.freed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	p.awaited += weight
	sent, before := time.Now(), p.delivered
	return func() { p.deliver(weight, sent, before) }
}

// deliver takes the link's rate from all that arrived while one call was under way.
func (p *pace) deliver(weight int, sent time.Time, before int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	took := max(time.Since(sent), time.Microsecond)
	p.awaited -= weight
	p.delivered += int64(weight)
	p.roundTrip = min(p.roundTrip, took)
	if time.Since(p.began) > max(rateLife, 4*p.roundTrip) {
		p.best, p.bestBefore = 0, p.best
		p.began = time.Now()
	}
	p.best = max(p.best, float64(p.delivered-before)/took.Seconds())
	carried := max(p.best, p.bestBefore) * (p.roundTrip + handling).Seconds()
	p.window = int(min(max(gain*carried, minWindow), maxWindow))
	select {
	case p.freed <- struct{}{}:
	default:
	}
}
