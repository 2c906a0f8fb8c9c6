package supervisor

import (
	"cmp"
	"context"
	"errors"
	"log"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// quietLimit is how long a hand-off waits for the model calls under way. One that
// takes longer is made again by the deputy.
const quietLimit = 2 * time.Minute

// HandingOff plans the rest of a run for its deputy.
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

func (g *Group) storeSending(start *opening, planned plan.Plan) error {
	sending := start.Run
	sending.Manifest, sending.Handover = planned.Manifest, planned.Handover
	var b store.Batch
	b.Run(&sending)
	b.Manifest(&sending.Manifest)
	if err := g.options.Store.Try(&b); err != nil {
		return err
	}
	start.Run, start.env = sending, planned.Env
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

// Adopt is a deputy's Begin: it takes a run, or a later epoch of one that it has.
// It changes nothing if it has that epoch already, or if the run can have no more.
func (g *Group) Adopt(ctx context.Context, parcel *handoff.Parcel, keys config.Env) error {
	m := &parcel.Manifest
	if m.Version > manifest.Version || m.Settings == nil {
		return jobs.Errorf(jobs.CodeInvalid, "this deputy is too old for the run's manifest, of version %d", m.Version)
	}
	mine := &seat{reuses: m.BuildsOn()}
	switch _, err := g.seats.take(ctx, m.Run, mine, g.gate(m.Place.Computer.Name)); {
	case errors.Is(err, ErrRunning):
		return nil
	case err != nil:
		return err
	}
	start, batch, err := g.unpack(parcel)
	if err == nil && batch != nil {
		start.env, start.patient = slices.Concat(g.options.Planner.Borrow(&start.Manifest, nil), keys), true
		reservation := g.newReservation(m.Run, m.BuildsOn())
		reservation.Epoch = start.Epoch
		_, err = g.commit(ctx, mine, start, batch, reservation)
	}
	if err != nil || batch == nil {
		g.seats.leave(m.Run)
		return err
	}
	log.Printf("run %s is taken over, at epoch %d", m.Run, start.Epoch)
	return nil
}

// unpack returns a parcel's run and the writes that store it, which are nil if it is not to be taken.
func (g *Group) unpack(parcel *handoff.Parcel) (start opening, _ *store.Batch, _ error) {
	start.Run, start.Steps, start.Log = parcel.Run, parcel.Steps, parcel.Log
	start.Manifest = parcel.Manifest
	b := &store.Batch{}
	switch earlier, err := g.read(start.ID); {
	case jobs.CodeOf(err) == jobs.CodeNotFound && !parcel.Known:
		start.Jobs, start.reusable = parcel.Jobs, parcel.Reusable
		b.Reusable(start.ID, parcel.Reusable)
		b.Copy(start.ID, nil, nil, parcel.Jobs)
		for i := range parcel.Transcripts {
			b.Transcript(&parcel.Transcripts[i])
		}
	case jobs.CodeOf(err) == jobs.CodeNotFound:
		return start, nil, nil
	case err != nil:
		return start, nil, err
	case earlier.Epoch >= start.Epoch || earlier.Status == api.Cancelled || earlier.Pruned:
		return start, nil, nil
	default:
		// Another laptop may know this machine by other options, and its jobs must stay where they were placed.
		start.Manifest.Place.Computer.Slurm = earlier.Manifest.Place.Computer.Slurm
		if err := g.beginEpoch(&start, b); err != nil {
			return start, nil, err
		}
	}
	b.Copy(start.ID, start.Steps, start.Log, nil)
	return start, b, nil
}
