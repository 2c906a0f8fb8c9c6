package supervisor

import (
	"context"
	"log"
	"math"
	"time"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

const (
	// renewal is far shorter than jobs.ReservationLife, since this timer stands still while the laptop sleeps.
	renewal = time.Hour
	// These bound the call that ends a reservation. If it does not get through, this controller's next prune ends
	// the reservation, or else it lapses.
	unreserveWait = time.Minute
	withdrawWait  = 5 * time.Second
)

// reservation tells a run's computer that the run is not over, so that no other
// controller's prune takes its files. It belongs to the holder of the run's seat.
type reservation struct {
	jobs.Reservation
	group *Group
	// These are set by make. made is closed once the first call has returned.
	link         Link
	made         chan struct{}
	stopRenewing context.CancelFunc
}

func (g *Group) newReservation(run, reuses string) *reservation {
	return &reservation{group: g, Reservation: jobs.Reservation{Run: run, Owner: g.options.Store.ID(), Reuses: reuses}}
}

// make reserves the run in the background, and keeps it reserved.
func (r *reservation) make(computer placement.Computer) {
	if r.link != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.group.life)
	r.link = r.group.options.Link(computer)
	r.made = make(chan struct{})
	r.stopRenewing = cancel
	reserve := func() {
		if err := r.link.Reserver().Reserve(ctx, r.Reservation); err != nil && ctx.Err() == nil {
			log.Printf("reserving run %s on %s: %v", r.Run, computer.Name, err)
		}
	}
	r.group.tasks.Go(func() {
		reserve()
		close(r.made)
		for {
			select {
			case <-time.After(renewal):
				reserve()
			case <-ctx.Done():
				return
			}
		}
	})
}

// end stops renewing the reservation of a run that has ended, and removes it in the background. With keep, as for
// a paused run, it stays until it lapses.
func (r *reservation) end(keep bool) {
	if r.link != nil {
		r.group.background(func(ctx context.Context) { r.settle(ctx, keep, unreserveWait) })
	}
}

// withdraw is end for a run that did not begin. It waits for the computer, because the next attempt has the same
// epoch, and a late call would remove that one's reservation.
func (r *reservation) withdraw(keep bool) {
	if r.link != nil {
		r.settle(r.group.life, keep, withdrawWait)
	}
}

func (r *reservation) settle(ctx context.Context, keep bool, limit time.Duration) {
	defer r.stopRenewing()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if await(ctx, r.made) == nil && !keep {
		_ = r.link.Reserver().Unreserve(ctx, r.Reservation)
	}
}

// unreserve ends the reservation of a paused run that has been cancelled. That
// is final, so it may end one of any epoch.
func (g *Group) unreserve(rec *store.Run) {
	if !rec.Manifest.Place.Reserved {
		return
	}
	link := g.options.Link(rec.Manifest.Place.Computer)
	r := jobs.Reservation{Run: rec.ID, Owner: g.options.Store.ID(), Epoch: math.MaxInt32}
	g.background(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, unreserveWait)
		defer cancel()
		_ = link.Reserver().Unreserve(ctx, r)
	})
}
