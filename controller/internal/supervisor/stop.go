package supervisor

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

var errStopped = jobs.Errorf(jobs.CodeCancelled, "the run was stopped")

// Stop cancels a run that is running, paused or about to begin, and leaves any
// other. A running one ends once the computer has confirmed the end of every
// job, or with abandon at once: see Await. env is the user's, for reaching
// the computer of a run that is not running.
func (g *Group) Stop(ctx context.Context, id string, abandon bool, env config.Env) error {
	for {
		changed := g.seats.changed.Next()
		mine := &seat{}
		holder, taken := g.seats.try(id, mine, "")
		if taken {
			return g.stopEnded(ctx, id, mine, abandon, env)
		}
		if run := holder.interrupt(); run != nil && run.Stop(abandon) {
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

// stopEnded is Stop for a run whose seat was free, and is now mine. Only a paused run is cancelled.
func (g *Group) stopEnded(ctx context.Context, id string, mine *seat, abandon bool, env config.Env) error {
	rec, err := g.read(id)
	if err == nil && rec.Status == api.Paused && rec.Handover != nil && !abandon {
		// Another laptop may resume it at any time, so only its deputy can say that it is cancelled.
		return g.pull(ctx, id, mine, env, func(handover *store.Handover) { handover.Stop = true })
	}
	defer g.seats.leave(id)
	switch {
	case err == nil && rec.Status == api.Running:
		return g.strandedError(id)
	case err != nil || rec.Status != api.Paused:
		return err
	}
	if rec.Manifest.Place.Reserved {
		g.options.Link(rec.Manifest.Place.Computer).Offer(env)
	}
	return g.cancel(&rec)
}

// cancel stores a failed or paused run as cancelled. The caller has its seat. If the run was handed off, its
// deputy is told when it is next in reach.
func (g *Group) cancel(rec *store.Run) error {
	cancelled := *rec
	cancelled.Status, cancelled.StopRequested = api.Cancelled, true
	if rec.Handover != nil {
		handover := *rec.Handover
		handover.Stop = true
		cancelled.Handover = &handover
	}
	var b store.Batch
	b.Run(&cancelled)
	send := g.post(&b, snapshot.State{Run: cancelled})
	if err := g.options.Store.Try(&b); err != nil {
		return err
	}
	send()
	*rec = cancelled
	if rec.Handover == nil {
		g.unreserve(rec)
	}
	return nil
}

// post adds the notice of a run to b. Call send once that is stored.
func (g *Group) post(b *store.Batch, state snapshot.State) (send func()) {
	return g.options.Outbox.Post(b, g.receivers(&state.Run), notify.Of(state))
}

func (g *Group) receivers(rec *store.Run) notify.Receivers {
	return notify.For(&rec.Manifest, rec.Handover == nil, !g.isDeputy())
}

// Stop implements Live. The stop is stored first, so that a later controller
// delivers it if this one cannot.
func (r *Run) Stop(abandon bool) bool {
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

// StopJob implements Live.
func (r *Run) StopJob(_ context.Context, id string) (done <-chan struct{}, _ error) {
	done, stored, err := r.jobs.StopJob(id)
	if stored != nil {
		stored.Hurry()
	}
	return done, err
}

// StopJob cancels one job of a run, and waits for its end as Await does. If a hand-off
// detaches the run meanwhile, whoever has the run after that is asked again.
func (g *Group) StopJob(ctx context.Context, run, job string) error {
	for again := false; ; again = true {
		live := g.Running(run)
		if live == nil {
			return nil
		}
		done, err := live.StopJob(ctx, job)
		if again && jobs.CodeOf(err) == jobs.CodeNotFound {
			return jobs.Errorf(jobs.CodeNotFound, "job %s had not started, and its run's hand-off has queued it under a new id: "+
				"find that with `packetflow jobs list --run %s`", job, run)
		}
		if err != nil {
			return err
		}
		Await(ctx, live, done, time.Now())
		if driven, ok := live.(*Run); !ok || !driven.record.isDetached() {
			return ctx.Err()
		}
		if err := await(ctx, live.Done()); err != nil {
			return err
		}
	}
}
