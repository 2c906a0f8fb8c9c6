// Package supervisor owns runs. Whatever changes a run is a transition here: begin (a start, a resume or a
// conversation's turn), stop, end, recover, prune and hand-off.
//
// Each run has one seat, which is a lock on that run. Every transition takes the seat first, so no two can race,
// and only its holder writes the run's record. A running run keeps its seat until it has ended. It is either a
// Run, whose engine works in this process, or a stub.Stub, which follows a run that the controller on the computer
// (the deputy) drives.
package supervisor

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
	"github.com/packetflow/packetflow/placement"
)

// Link is the connection to a run's computer. A *placement.Link is one.
type Link interface {
	Host() jobs.Host
	Reserver() jobs.Reserver
	Hold() (release func())
	Offer(env []string)
	State() (placement.State, <-chan struct{})
}

// Planner does the planning that is left once a run has begun. A *plan.Planner is one.
type Planner interface {
	Finish(ctx context.Context, m manifest.Manifest, env config.Env, notice func(string)) (manifest.Manifest, error)
	Settings(*manifest.Manifest, config.Env) (*config.Config, error)
	Borrow(*manifest.Manifest, config.Env) config.Env
}

// Driver is the part of a kind.Kind that a run under way needs.
type Driver interface {
	Engine(kind.Run) (activity.Engine, error)
	Tool(context.Context, kind.Run, activity.ToolRequest) (string, error)
}

// Options is what a Group works with.
type Options struct {
	Store   *store.Store
	Gateway *gateway.Gateway
	Planner Planner
	Link    func(placement.Computer) Link
	Driver  func(*manifest.Manifest) Driver
	Outbox  *notify.Outbox
	// Keeper is the command that runs an MCP server's program, as in mcptools.Servers.
	Keeper []string
	// Line is the way to a computer's deputy. It is nil in a deputy itself.
	Line func(placement.Computer) stub.Line
}

// Group supervises all the runs of one controller.
type Group struct {
	options Options
	// life ends with the controller. Runs are then left as they are stored, for the next one.
	life  context.Context
	tasks sync.WaitGroup
	seats seats
	// prelude holds a prune back until the computer has been told which outputs were just fetched.
	prelude prelude

	mu sync.Mutex
	// managers bound each computer's jobs, over all its runs.
	managers map[string]*manager.Manager
	// stranded has the reason for each stored run that is running, and could not be recovered.
	stranded map[string]error
}

// New returns a group that works until life ends.
func New(life context.Context, options Options) *Group {
	return &Group{
		options:  options,
		life:     life,
		seats:    seats{held: map[string]*seat{}, pruning: map[string]bool{}},
		managers: map[string]*manager.Manager{},
		stranded: map[string]error{},
	}
}

// Wait returns once nothing of the group's is still at work. Call it after life has ended.
func (g *Group) Wait() { g.tasks.Wait() }

// background runs work that may outlast a run, but not the controller.
func (g *Group) background(work func(context.Context)) { g.tasks.Go(func() { work(g.life) }) }

func (g *Group) isDeputy() bool { return g.options.Line == nil }

// computerKey identifies a computer in the group's maps. A deputy has only one, whatever each laptop calls it.
func (g *Group) computerKey(computer string) string {
	if g.isDeputy() {
		return "this computer"
	}
	return computer
}

// strand notes that a run is stored as running, and that this controller cannot drive it.
func (g *Group) strand(id string, reason error) {
	log.Printf("taking up run %s: %v", id, reason)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stranded[id] = reason
}

// strandedError is why a run that is stored as running has no driver, or nil if it is not known to have none.
func (g *Group) strandedError(id string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if reason := g.stranded[id]; reason != nil {
		return fmt.Errorf("run %s could not be taken up: %w", id, reason)
	}
	return nil
}

// seatRun puts a running run in a seat, and wakes the transitions that wait for that seat. The caller holds
// mine.mu.
func (g *Group) seatRun(mine *seat, run Live) {
	mine.live, mine.callOff = run, nil
	g.seats.changed.Fire()
}

// manager returns the queue that all runs on a computer share. Its limit is that of the run which began there
// last.
func (g *Group) manager(m *manifest.Manifest) *manager.Manager {
	computer := g.computerKey(m.Place.Computer.Name)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.managers[computer] == nil {
		g.managers[computer] = &manager.Manager{}
	}
	g.managers[computer].SetLimit(m.Settings.ConcurrentJobs(m.Place.Computer.Name))
	return g.managers[computer]
}

// Running returns the run with this id if it is running, or else nil.
func (g *Group) Running(id string) Live { return g.seats.get(id).running() }

// All are the runs that are running, in the order of their ids.
func (g *Group) All() (runs []Live) {
	for _, id := range g.Busy() {
		if run := g.Running(id); run != nil {
			runs = append(runs, run)
		}
	}
	return runs
}

// Busy are the ids, in order, of the runs that are running or in some transition.
func (g *Group) Busy() []string { return slices.Sorted(maps.Keys(g.seats.all())) }

// Find returns the run if it is running, or else its record, which then says
// that it has ended. It fails for a run that could not be recovered.
func (g *Group) Find(id string) (Live, store.Run, error) {
	for g.life.Err() == nil {
		if run := g.Running(id); run != nil {
			return run, store.Run{}, nil
		}
		rec, err := g.options.Store.Run(id)
		if err != nil || rec.Status != api.Running {
			return nil, rec, err
		}
		if err := g.strandedError(id); err != nil {
			return nil, rec, err
		}
		time.Sleep(time.Millisecond) // it began after Running looked, and is about to be in its seat
	}
	return nil, store.Run{}, context.Cause(g.life)
}
