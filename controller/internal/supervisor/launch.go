package supervisor

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// opening is a stored run that is about to be driven, after a begin or a recovery.
type opening struct {
	State
	env config.Env
	// recovered says that the command which had the run's keys may be gone.
	recovered bool
	// overlaps says that a check is still under way: see Run.confirm.
	overlaps bool
	// fault, if set, pauses the run in place of its engine.
	fault error

	// reusable are the jobs that it may take from an earlier run, hashed as reusableReplay says.
	reusable       []store.Job
	reusableReplay manifest.Replay
}

// loadJobs reads a run's own jobs, and those of the run that it reuses. It leaves
// out the edits that it cannot have: in that run's shared worktree, in another
// repository, or pruned.
func (g *Group) loadJobs(start *opening) (err error) {
	db, m := g.options.Store, &start.Manifest
	start.Jobs, err = db.Jobs(m.Run)
	if err != nil || m.Reuse == "" {
		return err
	}
	earlier, err := db.Run(m.Reuse)
	if err != nil {
		return err
	}
	theirs := earlier.Manifest.Place
	sharedEdits := earlier.Change == nil || earlier.Change.Base != earlier.Change.Commit
	outOfReach := earlier.Pruned || theirs.Synced || m.Place.Synced || theirs.Root != m.Place.Root
	all, err := db.Jobs(earlier.ID)
	start.reusableReplay = earlier.Manifest.Replay
	start.reusable = slices.DeleteFunc(all, func(j store.Job) bool {
		return j.Mode == jobs.ModeSharedTurn || j.Mode == jobs.ModeSharedWrite && sharedEdits || j.Mode.Writes() && outOfReach
	})
	return err
}

// launch drives a run in the background. The caller has its seat, which the run
// leaves when it has ended.
func (g *Group) launch(start opening, reservation *reservation) *Run {
	r := g.newRun(start)
	engine := r.engine(start.fault)
	if place := start.Manifest.Place; place.Reserved {
		reservation.make(place.Computer)
	}
	release := r.link.Hold()
	g.tasks.Go(r.watchHoldups)
	g.tasks.Go(func() {
		defer close(r.done)
		// If the controller ends first, the next one takes the stored run up. The
		// link stays held, since letting go would give up its place in a Slurm queue.
		if r.execute(engine) {
			reservation.end(r.Summary().Status == api.Paused)
			release()
			g.seats.leave(start.ID)
		}
	})
	return r
}

func (g *Group) newRun(start opening) *Run {
	m := &start.Manifest
	r := &Run{
		group: g, link: g.options.Link(m.Place.Computer), driver: g.options.Driver(m),
		verdict: make(chan error, 1), done: make(chan struct{}),
	}
	if !start.overlaps {
		r.verdict <- nil
	}
	r.life.Controller = g.life
	r.life.Following, r.abandon = context.WithCancelCause(g.life)
	r.life.Working, r.cancel = context.WithCancelCause(r.life.Following)
	if start.StopRequested {
		r.cancel(errStopped)
	}
	if start.Abandoned {
		r.abandon(errStopped)
	}
	r.record = newRecord(g.life, g.options.Store, &r.changed, start.State)
	r.keys = &activity.Keys{Patient: start.recovered, Changed: &r.changed}
	r.keys.Add(start.env)
	r.questions = &activity.Questions{Changed: &r.changed}
	r.inside = &inside{record: r.record, run: r}
	r.jobs = activity.Open(activity.Options{
		Owner: r.inside, Lifetime: r.life, Epoch: start.Epoch,
		Store: g.options.Store, Gateway: g.options.Gateway, Host: r.link.Host(), Manager: g.manager(m),
		Keys: r.keys, Questions: r.questions, Changed: &r.changed, Background: g.background,
		Stored: start.Jobs, Reusable: start.reusable, ReusableReplay: start.reusableReplay,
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

func (in *inside) HeldUp() bool { return in.run.Holdup().On != "" }

func (in *inside) Tool(ctx context.Context, request activity.ToolRequest) (string, error) {
	return in.run.driver.Tool(ctx, in, request)
}
