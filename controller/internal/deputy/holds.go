package deputy

import (
	"context"
	"sync"
	"time"

	"github.com/packetflow/packetflow/placement"
)

// allocationHold is how long the deputy keeps its place in Slurm's queue after a check, for the run to arrive.
const allocationHold = 2 * time.Minute

// allocate has Slurm refuse the options while the user is still there, and takes
// a place in its queue before the laptop lets go of its own.
func (d *Deputy) allocate(ctx context.Context, computer placement.Computer) error {
	if computer.Slurm == "" {
		return nil
	}
	link := d.Pool.Link(computer)
	d.holds.keep(link)
	return link.Allocate(ctx, placement.Login{})
}

// holds keep links open from a check until a run has come, or for allocationHold. A link that nobody holds gives
// up its place in the queue.
type holds struct {
	mu   sync.Mutex
	held map[*placement.Link][]func()
}

func (h *holds) keep(link *placement.Link) {
	release := link.Hold()
	time.AfterFunc(allocationHold, release)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held == nil {
		h.held = map[*placement.Link][]func(){}
	}
	h.held[link] = append(h.held[link], release)
}

// passOn ends a link's holds, once a run has one of its own.
func (h *holds) passOn(link *placement.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, release := range h.held[link] {
		release()
	}
	delete(h.held, link)
}
