package supervisor

import (
	"cmp"
	"context"
	"errors"
	"log"
	"time"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// quietLimit is how long a hand-off waits for the model calls under way. One that
// takes longer is made again by the deputy.
const quietLimit = 2 * time.Minute

// HandingOff plans the rest of a run for its deputy, from the manifest that the run has now.
type HandingOff func(context.Context, manifest.Manifest) (plan.Plan, error)

// HandOff has the deputy drive a run that this controller drives now. The engine
// is detached first, which cancels no job, and only then is the run stored as being
// sent, so at no moment do two controllers drive it. If planning fails, or a stop
// calls it off, the run goes on here.
func (g *Group) HandOff(ctx context.Context, run *Run, planning HandingOff) (Live, error) {
	id := run.record.current().ID
	seat := g.seats.get(id)
	if !run.detach(ctx) {
		return nil, errors.Join(ErrMovedOn, await(ctx, run.done))
	}
	defer close(run.done)
	defer run.release()
	log.Printf("run %s is detached from its engine", id)
	ctx, callOff := context.WithCancelCause(ctx)
	defer callOff(nil)
	seat.mu.Lock()
	seat.callOff = callOff
	seat.mu.Unlock()
	g.seats.changed.Fire() // for a stop that found the engine gone
	start, err := g.reopen(run)
	if err != nil {
		g.strand(id, err)
		g.seats.leave(id)
		return nil, err
	}
	start.Stats = run.Record().Stats // a stub shows these until the deputy is heard
	start.Cost = start.Stats.Cost
	planned, err := planContained(ctx, planning, start)

	seat.mu.Lock()
	defer seat.mu.Unlock()
	err = cmp.Or(context.Cause(ctx), err)
	if err == nil {
		err = g.storeSending(&start, planned)
	}
	g.seatRun(seat, g.launch(start, run.reservation))
	return seat.live, err
}

// ErrMovedOn means that a run ended, or was handed off, before a hand-off could begin.
var ErrMovedOn = errors.New("the run has moved on")

// reopen reads a detached run back from the store, once all that it wrote is there.
func (g *Group) reopen(run *Run) (opening, error) {
	start := opening{env: run.keys.Env(), patient: run.keys.Patient}
	if err := g.options.Store.Write(&store.Batch{}).Wait(g.life); err != nil {
		return start, err
	}
	return start, g.load(run.record.current().ID, &start)
}

func planContained(ctx context.Context, planning HandingOff, start opening) (_ plan.Plan, err error) {
	defer activity.Contain(&err)
	return planning(ctx, start.Manifest)
}

// storeSending stores the run as on its way to the deputy, and updates start to match. From then on this
// controller never drives it, even after a restart.
func (g *Group) storeSending(start *opening, planned plan.Plan) error {
	sending := start.Run
	sending.Manifest, sending.Handover = planned.Manifest, planned.Handover
	var b store.Batch
	b.Run(&sending)
	b.Manifest(&sending.Manifest)
	if err := g.options.Store.Try(&b); err != nil {
		return err
	}
	start.Run = sending
	start.env = planned.Env
	return nil
}

// detach ends the run's engine and stops following its jobs, as the controller's
// own end would. It reports false if the run is ending or detached already.
// Otherwise the caller has the run's seat.
func (r *Run) detach(ctx context.Context) bool {
	<-r.confirmed
	if r.invalid != nil {
		return false
	}
	quieting, cancel := context.WithTimeout(ctx, quietLimit)
	defer cancel()
	r.jobs.Quiet(quieting)
	if !r.record.detach(r.letGo) {
		return false
	}
	<-r.exited
	return true
}
