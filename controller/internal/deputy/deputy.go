// Package deputy answers laptops' calls to the controller on a computer. That has
// the same supervisor and engines as a laptop's, and no planner: each run comes to
// it as a manifest.
package deputy

import (
	"context"
	"errors"
	"os"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/memo"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Deputy serves the methods of package handoff.
type Deputy struct {
	Home    *Home
	Store   *store.Store
	Pool    *placement.Pool
	Gateway *gateway.Gateway
	Group   *supervisor.Group
	Catalog *catalog.Catalog
	Login   *Login
	// Leave ends this deputy, so that the build on record is started in its place.
	Leave func()

	// lenders has, for each run, the laptop that last sent it a key.
	lenders memo.Map[string, string]
	logout  logoutCheck
	holds   holds
}

// Routes registers the handlers.
func (d *Deputy) Routes(s *rpc.Server) {
	handoff.CheckMethod.Handle(s, d.check)
	handoff.ReplaceMethod.Handle(s, d.replace)
	handoff.FollowMethod.Stream(s, d.follow)
	handoff.ListMethod.Handle(s, d.list)
	handoff.TaskMethod.Handle(s, d.task)
	handoff.TranscriptMethod.Stream(s, d.transcript)
	handoff.AnswerMethod.Handle(s, d.answer)
	handoff.StopJobMethod.Handle(s, d.stopJob)
	handoff.SteerMethod.Handle(s, d.steer)
	handoff.ShellMethod.Stream(s, d.shell)
	handoff.PruneMethod.Handle(s, d.prune)
}

var errOnce = errors.New("one update was asked for")

func (d *Deputy) follow(ctx context.Context, _ *rpc.Peer, req handoff.Follow, send func(handoff.Update) error) (none rpc.None, _ error) {
	if err := d.take(ctx, req); err != nil {
		return none, err
	}
	err := d.Group.Watch(ctx, req.Run, req.Seen, req.Attended, func(state snapshot.State, now snapshot.Cursor) error {
		if err := send(d.update(state, now)); err != nil || !req.Once {
			return err
		}
		return errOnce
	})
	if errors.Is(err, errOnce) {
		return none, nil
	}
	return none, err
}

// take acts on all that a Follow brings: the run itself, keys and a stop.
func (d *Deputy) take(ctx context.Context, req handoff.Follow) error {
	lost := jobs.Errorf(jobs.CodeLost, "this deputy has no run %s", req.Run)
	if req.Deputy != d.Store.ID() {
		return lost
	}
	if req.Parcel != nil {
		if err := d.Group.Adopt(ctx, req.Parcel, req.Keys); err != nil {
			return jobs.Errorf(jobs.CodeFailed, "the deputy cannot take the run: %v", err)
		}
		d.holds.passOn(d.Pool.Link(req.Parcel.Manifest.Place.Computer))
	}
	if _, err := d.Group.Record(req.Run); jobs.CodeOf(err) == jobs.CodeNotFound {
		return lost
	}
	if run, driven := d.Group.Running(req.Run).(*supervisor.Run); driven && len(req.Keys) > 0 {
		run.AddKeys(req.Keys)
		d.lenders.Put(req.Run, req.Laptop)
	}
	if req.Stop {
		return d.Group.Stop(ctx, req.Run, req.Abandon, nil)
	}
	return nil
}

func (d *Deputy) update(state snapshot.State, now snapshot.Cursor) handoff.Update {
	update := handoff.Update{
		Run: state.Run, Steps: state.Steps, Log: state.Log, Jobs: state.Jobs, Whole: state.Whole, Cursor: now,
		Holdup: state.Holdup, Questions: state.Questions,
	}
	if state.Whole || state.Status != api.Running {
		update.Manifest = forLaptop(state.Manifest)
	}
	if run, driven := d.Group.Running(state.ID).(*supervisor.Run); driven && state.Status == api.Running {
		update.Lacks = run.Lacks()
	}
	return update
}

// forLaptop leaves out the files that a resume would read again, and the URL for notices.
func forLaptop(m manifest.Manifest) *manifest.Manifest {
	settings := *m.Settings
	settings.Notify = config.Notify{}
	m.Settings, m.Found = &settings, m.Found.Builtins()
	return &m
}

// maxListed is how many ended runs a listing has.
const maxListed = 200

func (d *Deputy) list(context.Context, *rpc.Peer, rpc.None) (handoff.Listing, error) {
	host, _ := os.Hostname()
	listing := handoff.Listing{
		ID: d.Store.ID(), Deputy: api.Deputy{Build: d.Home.Build, Hostname: host, PID: os.Getpid(), ActiveRuns: len(d.Group.All())},
	}
	listed := 0
	runs, err := d.Store.Recent("", 0, func(run store.Summary) bool {
		listed++
		return listed <= maxListed || run.Status == api.Running || run.Status == api.Paused
	})
	for _, run := range runs {
		rec, err := d.Group.Record(run.ID)
		if err != nil {
			return listing, err
		}
		m := forLaptop(rec.Manifest)
		rec.Result = nil // a listing leaves out all that may be large
		m.Definition.Data, m.Found, m.Args = nil, manifest.Found{}, nil
		listing.Runs = append(listing.Runs, handoff.Update{Run: rec, Manifest: m})
	}
	return listing, err
}

func (d *Deputy) task(_ context.Context, _ *rpc.Peer, job string) (store.Task, error) {
	return d.Store.Task(job)
}

func (d *Deputy) transcript(ctx context.Context, _ *rpc.Peer, req api.Logs, send func([]jobs.Event) error) (api.Job, error) {
	return d.Catalog.Transcript(ctx, site.User{}, req, send)
}

func (d *Deputy) answer(ctx context.Context, _ *rpc.Peer, answer api.Answer) (bool, error) {
	return d.Group.Decide(ctx, answer)
}

func (d *Deputy) stopJob(ctx context.Context, _ *rpc.Peer, ref handoff.JobRef) (none rpc.None, _ error) {
	return none, d.Group.StopJob(ctx, ref.Run, ref.Job)
}

func (d *Deputy) steer(ctx context.Context, _ *rpc.Peer, req handoff.Steer) (jobs.Receipt, error) {
	run := d.Group.Running(req.Run)
	if run == nil {
		return jobs.Receipt{}, nil
	}
	return d.Pool.Link(run.Record().Manifest.Place.Computer).Steerer().Steer(ctx, req.Job, req.Remark)
}

func (d *Deputy) prune(ctx context.Context, _ *rpc.Peer, req handoff.Prune) ([]jobs.Leftover, error) {
	return d.Group.Prune(ctx, req.Computer, req.Prune, d.Pool.Link(req.Computer).Host().Prune)
}
