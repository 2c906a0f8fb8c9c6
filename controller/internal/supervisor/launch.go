package supervisor

import (
	"context"
	"crypto/rand"
	"log"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// opening is a stored run that is about to be launched.
type opening struct {
	snapshot.State
	reusable store.Reusable
	env      config.Env
	// patient has the run wait for a key that it lacks, since a later command may bring it.
	patient bool
	// overlaps says that the run starts while the planner still checks its root: see Run.confirm.
	overlaps bool
	// fault, if set, pauses the run, and its engine is never started.
	fault error
}

// launch drives a run in the background, or follows its deputy. The caller has
// its seat, which the run leaves when it has ended.
func (g *Group) launch(start opening, reservation *reservation) Live {
	if start.Handover != nil {
		if start.Handover.Sending {
			log.Printf("run %s is being sent to its deputy", start.ID)
		}
		reservation.end(true) // the deputy renews it from now on
		s := g.newStub(start.State, start.env)
		g.follow(s)
		return s
	}
	r := g.newRun(start)
	engine := r.engine(start.fault)
	if place := start.Manifest.Place; place.Reserved {
		reservation.make(place.Computer)
	}
	r.reservation = reservation
	r.release = r.link.Hold()
	g.tasks.Go(r.watchHoldups)
	g.tasks.Go(func() {
		defer close(r.exited)
		ended := r.execute(engine)
		// If the controller ends first, the next one takes the stored run up. The
		// link stays held, since letting go would give up its place in a Slurm queue.
		if ended {
			reservation.end(r.record.current().Status == api.Paused)
			r.release()
			g.seats.leave(start.ID)
		}
		if !r.record.isDetached() {
			close(r.done)
		}
	})
	return r
}

func (g *Group) newRun(start opening) *Run {
	m := &start.Manifest
	r := &Run{
		group: g, link: g.options.Link(m.Place.Computer), driver: g.options.Driver(m),
		source: rand.Text(), confirmed: make(chan struct{}), exited: make(chan struct{}), done: make(chan struct{}),
	}
	if !start.overlaps {
		close(r.confirmed)
	}
	r.life.Controller, r.letGo = context.WithCancel(g.life)
	r.life.Following, r.abandon = context.WithCancelCause(r.life.Controller)
	r.life.Working, r.cancel = context.WithCancelCause(r.life.Following)
	if start.StopRequested {
		r.cancel(errStopped)
	}
	if start.Abandoned {
		r.abandon(errStopped)
	}
	r.record = newRecord(r.life.Controller, g.options.Store, &r.changed, start.State)
	r.keys = &activity.Keys{Patient: start.patient, Changed: &r.waits}
	r.keys.Add(start.env)
	r.questions = &activity.Questions{Changed: &r.waits}
	r.inside = &inside{record: r.record, run: r}
	r.jobs = activity.Open(activity.Options{
		Owner: r.inside, Lifetime: r.life, Epoch: start.Epoch,
		Store: g.options.Store, Gateway: g.options.Gateway, Host: r.link.Host(), Manager: g.manager(m),
		Keys: r.keys, Questions: r.questions, Changed: &r.changed, Background: g.background,
		Keeper: g.options.Keeper, UsesTools: r.record.useTools,
		Stored: start.Jobs, Reusable: start.reusable.Jobs, ReusableReplay: start.reusable.Replay,
	})
	r.inside.Set = r.jobs
	return r
}

// inside is a run as its engine and its jobs see it: a kind.Run and an activity.Owner.
type inside struct {
	*record
	*activity.Set
	run *Run
}

func (in *inside) Env() config.Env { return in.run.keys.Env() }

// HeldUp reports whether the run waits for something other than its own work. A script's time limit stands still
// then.
func (in *inside) HeldUp() bool { return in.run.Holdup().On != "" || in.OnlyWaitsForGPUs() }

func (in *inside) Tool(ctx context.Context, request activity.ToolRequest) (string, error) {
	return in.run.driver.Tool(ctx, in, request)
}
