package supervisor

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

func (g *Group) newStub(stored snapshot.State, env config.Env) *stub.Stub {
	return stub.New(stub.Options{
		Store: g.options.Store, Line: g.options.Line(stored.Manifest.Place.Computer),
		Outbox: g.options.Outbox, Borrow: g.options.Planner.Borrow,
	}, stored, env)
}

// follow keeps a stub in touch with its deputy in the background. The caller has
// the run's seat, which the stub leaves when the run has ended.
func (g *Group) follow(s *stub.Stub) {
	rec := s.Record()
	// A link that nobody holds gives up its place in a Slurm queue. So it is held
	// before a detached engine lets go, and stays so if the controller ends first.
	release := g.options.Link(rec.Manifest.Place.Computer).Hold()
	g.tasks.Go(func() {
		defer s.Close()
		if s.Follow(g.life, g.background) {
			release()
			g.seats.leave(rec.ID)
		}
	})
}

// Refresh brings the laptop's copy of a handed-off run up to date, and does nothing for any other run. A copy that
// is being followed, and is no older than within, counts as current. It waits for the link until ctx ends.
func (g *Group) Refresh(ctx context.Context, id string, within time.Duration, env config.Env) error {
	mine := &seat{}
	live, err := g.seats.take(ctx, id, mine, "")
	switch s, handed := live.(*stub.Stub); {
	case handed:
		return s.Refresh(ctx, within)
	case live != nil:
		return nil
	case err != nil:
		return err
	}
	return g.pull(ctx, id, mine, env, func(*store.Handover) {})
}

// pull asks the deputy once about a run that the laptop's copy shows as ended. edit may add a stop for that call
// to bring. pull leaves the seat, unless another laptop has resumed the run, which is then followed.
func (g *Group) pull(ctx context.Context, id string, mine *seat, env config.Env, edit func(*store.Handover)) error {
	followed := false
	defer func() {
		if !followed {
			g.seats.leave(id)
		}
	}()
	stored, err := snapshot.Load(g.options.Store, id)
	switch {
	case err != nil || stored.Handover == nil:
		return err
	case stored.Status == api.Running:
		return g.strandedError(id)
	}
	edit(stored.Handover)
	s := g.newStub(stored, nil)
	s.Offer(env)
	err = s.Pull(ctx)
	// The call may fail after its update, and a copy that says running must be followed.
	followed = s.Record().Status == api.Running
	if !followed {
		return err
	}
	mine.mu.Lock()
	defer mine.mu.Unlock()
	g.seatRun(mine, s)
	g.follow(s)
	return nil
}

// Import stores a copy of each of a deputy's runs that this laptop does not know. It returns the ids of the known
// ones whose copy is out of date, for Refresh.
func (g *Group) Import(listing handoff.Listing, computer placement.Computer) (behind []string, _ error) {
	for _, listed := range listing.Runs {
		id := listed.Run.ID
		own, err := g.Record(id)
		switch {
		case jobs.CodeOf(err) == jobs.CodeNotFound && listed.Manifest != nil && runID().MatchString(id):
			if err := g.addStub(listing.ID, listed, computer); err != nil {
				return nil, err
			}
		case err != nil || own.Handover == nil:
		case own.Handover.Stop || own.Status != listed.Run.Status || own.Epoch != listed.Run.Epoch,
			own.Pruned != listed.Run.Pruned || own.OutputsPruned != listed.Run.OutputsPruned:
			behind = append(behind, id)
		}
	}
	return behind, nil
}

var runID = lazy.Regexp(`^wf_[a-z0-9-]{6,60}$`)

// IsRunID reports whether a workflow's run may have this id.
func IsRunID(id string) bool { return runID().MatchString(id) }

func (g *Group) addStub(deputy string, listed handoff.Update, computer placement.Computer) error {
	id, mine := listed.Run.ID, &seat{}
	if _, taken := g.seats.try(id, mine, ""); !taken {
		return nil
	}
	if _, err := g.read(id); jobs.CodeOf(err) != jobs.CodeNotFound {
		g.seats.leave(id) // another listing has brought it meanwhile
		return err
	}
	place := manifest.Place{Computer: computer, Project: listed.Run.Project}
	rec := stub.Localize(listed, place, store.Handover{Deputy: deputy, Known: true, Foreign: true, Seen: time.Now()})
	var b store.Batch
	b.Run(&rec)
	b.Manifest(&rec.Manifest)
	mine.mu.Lock()
	defer mine.mu.Unlock()
	err := g.options.Store.Try(&b)
	if err != nil || rec.Status != api.Running {
		g.seats.leave(id)
		return err
	}
	s := g.newStub(snapshot.State{Run: rec}, nil)
	g.seatRun(mine, s)
	g.follow(s)
	return nil
}
