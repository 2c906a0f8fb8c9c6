package supervisor

import (
	"context"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

var errStopped = jobs.Errorf(jobs.CodeCancelled, "the run was stopped")

// Stop cancels a run that is running, paused or about to begin, and leaves any
// other. A running one ends once the computer has confirmed the end of every
// job, or with abandon at once: see Run.Await. env is the user's, for reaching
// the computer of a run that is not running.
func (g *Group) Stop(ctx context.Context, id string, abandon bool, env config.Env) error {
	for {
		changed := g.seats.changed.Next()
		holder, taken := g.seats.try(id, &seat{}, "")
		if taken {
			defer g.seats.leave(id)
			return g.stopEnded(id, env)
		}
		if run := holder.interrupt(); run != nil && run.stop(abandon) {
			return nil
		}
		// Another transition is about to end, unless the disk holds it up.
		faultChanged, fault := g.options.Store.Fault()
		if fault != nil {
			return fault
		}
		select {
		case <-changed:
		case <-faultChanged:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (g *Group) stopEnded(id string, env config.Env) error {
	rec, err := g.read(id)
	if err != nil || rec.Status != api.Paused {
		return err
	}
	if rec.Manifest.Place.Reserved {
		g.options.Link(rec.Manifest.Place.Computer).Offer(env)
	}
	return g.cancel(&rec)
}

// cancel makes an ended run's end final. The caller has its seat.
func (g *Group) cancel(rec *store.Run) error {
	cancelled := *rec
	cancelled.Status, cancelled.StopRequested = api.Cancelled, true
	var b store.Batch
	b.Run(&cancelled)
	if err := g.options.Store.Try(&b); err != nil {
		return err
	}
	*rec = cancelled
	g.unreserve(rec)
	return nil
}

// stop asks the run to end, and reports false if it is ending already. The stop
// is stored first, so that a later controller delivers it if this one cannot.
func (r *Run) stop(abandon bool) bool {
	stored := r.record.requestStop(abandon)
	if stored == nil {
		return false
	}
	if !stored.Hurry() {
		r.record.Note("the stop is under way, but would not survive a restart until the disk has room")
	}
	r.cancel(errStopped)
	if abandon {
		r.abandon(errStopped)
	}
	return true
}

// StopJob cancels one job, and returns a channel that is closed when it has ended.
func (r *Run) StopJob(id string) (done <-chan struct{}, _ error) {
	done, stored, err := r.jobs.StopJob(id)
	if stored != nil {
		stored.Hurry()
	}
	return done, err
}

// stopPatience is how long a stop waits for a computer that is out of reach.
const stopPatience = 3 * time.Second

// Await waits for done, but only until shortly after began while nothing could bring that about.
func (r *Run) Await(ctx context.Context, done <-chan struct{}, began time.Time) {
	stuck := []api.Waiting{api.OnLink, api.OnLogin, api.OnAllocation, api.OnDisk}
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-time.After(stopPatience / 10):
		}
		if time.Since(began) > stopPatience && slices.Contains(stuck, r.Holdup().On) {
			return
		}
	}
}
