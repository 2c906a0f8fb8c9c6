package supervisor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// ErrRunning means that a run cannot begin because it is running.
var ErrRunning = errors.New("the run is running")

// Planning makes the plan of a claimed run. ctx ends if the run is stopped
// meanwhile, and at the latest once it has begun.
type Planning func(ctx context.Context, claim plan.Claim) (plan.Plan, error)

// Begin is the one way in which a run comes to be running: a new one, a resumed
// one and a conversation's turn alike. reuse is an earlier run that a new one
// builds on, if any. With ErrRunning it also returns the run. After any
// other error no job has started, and the run's record is as it was.
func (g *Group) Begin(ctx context.Context, id, reuse string, planning Planning) (Live, error) {
	ctx, callOff := context.WithCancelCause(ctx)
	defer callOff(nil)
	mine := &seat{reuses: reuse, callOff: callOff}
	if run, err := g.seats.take(ctx, id, mine, g.pruneToAwait(cmp.Or(reuse, id))); err != nil {
		return run, err
	}
	attempt := &beginning{group: g, seat: mine, claim: plan.Claim{ID: id}, reservation: g.newReservation(id, reuse)}
	run, planned, err := attempt.try(ctx, planning)
	if err != nil {
		return nil, err
	}
	if planned.Overlap != nil {
		return run.(*Run).confirm(planned.Overlap)
	}
	return run, nil
}

// pruneToAwait names the computer on which a stored run may have left files, or is empty. A begin that needs those
// files waits for any prune there to end.
func (g *Group) pruneToAwait(id string) string {
	if rec, err := g.options.Store.Run(id); err == nil && rec.Manifest.Place.Reserved {
		return g.computerKey(rec.Computer)
	}
	return ""
}

// beginning is a Begin that has the run's seat.
type beginning struct {
	group       *Group
	seat        *seat
	claim       plan.Claim
	reservation *reservation
}

// try plans the run and sets it going. If it cannot, it gives the seat up.
func (b *beginning) try(ctx context.Context, planning Planning) (run Live, planned plan.Plan, err error) {
	defer func() {
		if run == nil { // after a panic too
			err = cmp.Or(b.giveUp(ctx), err)
		}
	}()
	if err := b.readClaim(); err != nil {
		return nil, planned, err
	}
	planned, err = planning(ctx, b.claim)
	if err != nil {
		return nil, planned, err
	}
	run, err = b.open(ctx, planned)
	return run, planned, err
}

// readClaim tells the planner what is stored of the run, and of the run that it reuses.
func (b *beginning) readClaim() error {
	earlier, err := b.group.read(b.claim.ID)
	switch {
	case jobs.CodeOf(err) == jobs.CodeNotFound:
	case err != nil:
		return err
	case earlier.Status == api.Running:
		_, _, err := b.group.Find(earlier.ID) // a running run that has no seat could not be recovered, and Find says why
		return err
	default:
		b.claim.Earlier = &earlier
		b.reservation.Epoch = earlier.Epoch + 1
		b.reservation.Reuses = earlier.Manifest.BuildsOn()
	}
	b.claim.Reserve = b.reservation.make
	if b.seat.reuses == "" {
		return nil
	}
	reused, err := b.group.read(b.seat.reuses)
	b.claim.Reuse = &reused
	return err
}

// read returns a run's record to the holder of its seat. While the disk holds
// writes back the record may be out of date, so then it fails.
func (g *Group) read(id string) (store.Run, error) {
	db := g.options.Store
	if _, fault := db.Fault(); fault != nil {
		if err := db.Try(&store.Batch{}); err != nil {
			return store.Run{}, err
		}
	}
	return db.Run(id)
}

// open stores the run as running and starts it, unless it has been called off.
func (b *beginning) open(ctx context.Context, planned plan.Plan) (Live, error) {
	start := opening{env: planned.Env, overlaps: planned.Overlap != nil}
	start.Run = nextEpoch(b.claim.Earlier, planned.Manifest)
	start.Handover = planned.Handover
	var batch store.Batch
	if planned.Seed != nil {
		batch.Task(planned.Seed)
	}
	if err := b.group.beginEpoch(&start, &batch); err != nil {
		return nil, err
	}
	return b.group.commit(ctx, b.seat, start, &batch, b.reservation)
}

// beginEpoch loads a run's jobs into start. It adds to b the writes that a resume begins with: the steps and the
// log are cleared, and no job counts as cached until the engine asks for it again.
func (g *Group) beginEpoch(start *opening, b *store.Batch) (err error) {
	db := g.options.Store
	start.Jobs, err = db.Jobs(start.ID)
	if err == nil && start.Handover == nil {
		start.reusable, err = db.Reusable(&start.Manifest)
	}
	b.ClearProgress(start.ID)
	for i := range start.Jobs {
		job, place := &start.Jobs[i], &start.Manifest.Place
		older := place.Checkout(job.Epoch) < len(place.Resyncs)
		if job.Cached || older != job.OlderFiles {
			job.Cached = false
			job.OlderFiles = older
			b.Job(job)
		}
	}
	return err
}

// commit stores a run together with b and launches it, unless ctx has ended.
func (g *Group) commit(ctx context.Context, mine *seat, start opening, b *store.Batch, reservation *reservation) (Live, error) {
	b.Run(&start.Run)
	b.Manifest(&start.Manifest)
	mine.mu.Lock()
	defer mine.mu.Unlock()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if err := g.options.Store.Try(b); err != nil {
		return nil, err
	}
	g.seatRun(mine, g.launch(start, reservation))
	return mine.live, nil
}

// nextEpoch is the record of a run as it begins, for the first time if earlier is nil.
func nextEpoch(earlier *store.Run, m manifest.Manifest) store.Run {
	now := time.Now()
	rec := store.Run{Manifest: m, EpochBegan: now, Summary: store.Summary{
		ID: m.Run, Workflow: m.Title, Computer: m.Place.Computer.Name, Status: api.Running,
		TaskType: m.TaskType, Parent: m.Parent, Project: m.Place.Project, Created: now, About: m.About(),
	}}
	if earlier != nil {
		rec.Epoch = earlier.Epoch + 1
		rec.Created, rec.Delivered = earlier.Created, earlier.Delivered
		rec.Before = time.Duration(earlier.Stats.DurationMS) * time.Millisecond
	}
	return rec
}

// giveUp leaves the seat of a run that did not begin. If a stop called a resume
// off, the run is cancelled, as it would have been a moment later. A handed-off
// one is left to the stop itself, since only its deputy can say that it is cancelled.
func (b *beginning) giveUp(ctx context.Context) (stopped error) {
	defer b.group.seats.leave(b.claim.ID)
	earlier := b.claim.Earlier
	if errors.Is(context.Cause(ctx), errStopped) {
		stopped = errStopped
		own := earlier != nil && earlier.IsWorkflow() && earlier.Handover == nil
		if own && (earlier.Status == api.Failed || earlier.Status == api.Paused) {
			stopped = cmp.Or(b.group.cancel(earlier), stopped)
		}
	}
	b.reservation.withdraw(earlier != nil && earlier.Status == api.Paused)
	return stopped
}

// Add stores a run that has nothing to do yet, as a forked conversation has.
func (g *Group) Add(m manifest.Manifest) (store.Run, error) {
	rec := nextEpoch(nil, m)
	rec.Status, rec.Ended = api.Completed, rec.Created
	var b store.Batch
	b.Run(&rec)
	b.Manifest(&m)
	return rec, g.options.Store.Try(&b)
}
