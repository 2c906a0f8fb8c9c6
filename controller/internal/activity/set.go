// Package activity is the core under every kind of run. Each call that a workflow makes (a TOML step, or a
// script's agent()) is an activity, known by a hash of its inputs and its place in the workflow. Each attempt at
// it is a job. Caching, limits, the budget, statistics and cancellation are here, once.
//
// An engine, which is what interprets a workflow, is always run from its start. After a restart or a resume its
// calls find their stored jobs, so it arrives where it was without repeating any work. That is called a replay.
// Each resume begins a new epoch (see store.Run), in which the calls that failed are tried again.
package activity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/mcptools"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// Engine runs a workflow to its result. ctx ends when the run is stopped.
type Engine func(ctx context.Context) (json.RawMessage, error)

// Owner is the run that a Set belongs to. Its methods must not call back into
// the Set, except for Tool.
type Owner interface {
	Manifest() manifest.Manifest
	// Note adds a line to the run's log.
	Note(text string)
	// AddPhase lists a phase, if it is new.
	AddPhase(title string)
	// Tool runs a call of one of a job's AskedTools. After a restart it may see
	// the same request again.
	Tool(context.Context, ToolRequest) (string, error)
}

// ToolRequest is a job's call of a tool that the controller runs.
type ToolRequest struct {
	Job      store.Job
	Task     store.Task
	Question uint64
	Call     jobs.ToolCall
}

// Lifetime is how long a run's work may go on. Each context is a child of the one before.
type Lifetime struct {
	// Controller ends when this controller does, or when the run is detached for a hand-off. The jobs go on, for
	// the next controller to follow.
	Controller context.Context
	// Following also ends when the run is abandoned, and nobody waits for its jobs.
	Following context.Context
	// Working also ends when the run is stopped, which cancels its jobs.
	Working context.Context
}

// interruption is why no more work may be done, or nil. A context ends a moment before
// its children do, so a job can have been left by its controller while Working still lives.
func (l Lifetime) interruption() error {
	return cmp.Or(context.Cause(l.Working), context.Cause(l.Controller))
}

// Options is what a Set needs.
type Options struct {
	Owner Owner
	Lifetime
	// Epoch counts the run's resumes.
	Epoch int

	Store     *store.Store
	Gateway   *gateway.Gateway
	Host      jobs.Host
	Manager   *manager.Manager
	Keys      *Keys
	Questions *Questions
	// Changed is fired whenever a job changes.
	Changed *Signal
	// Background runs tidying that may outlast the run, but not the controller.
	Background func(func(context.Context))

	// Keeper is the command that runs an MCP server's program, as in mcptools.Servers. UsesTools is told the tools
	// of MCP servers that a job is about to get.
	Keeper    []string
	UsesTools func([]config.ServerTool)

	// Stored are the run's jobs so far.
	Stored []store.Job
	// Reusable are completed jobs of an earlier run, hashed as ReusableReplay says.
	Reusable       []store.Job
	ReusableReplay manifest.Replay
}

// Set is the activities of one run.
type Set struct {
	options Options
	driving sync.WaitGroup
	// servers are the MCP servers, none of which runs until a job needs it.
	servers *mcptools.Servers

	mu   sync.Mutex
	jobs []*job
	byID map[string]*job
	// unclaimed holds, by input hash, the latest attempt of each stored
	// activity that the engine has not asked for yet.
	unclaimed map[string][]*job
	// unfinished holds, by task hash, the jobs that an earlier epoch did not
	// complete, and those that they went on from.
	unfinished map[string][]*job
	// reusable holds, by input hash, the completed jobs of an earlier run.
	reusable map[string][]store.Job
	// lineages holds the jobs of each lineage, in order.
	lineages map[lineage][]*job
	// laidOut holds the keys of the lists of inputs for which the computer has built a folder.
	laidOut map[string]bool
	// merges holds the request for each list of jobs that has been combined.
	merges map[string]func() (jobs.Combined, error)
	// calls counts those that the engine has made since it started.
	calls int
	// spent is the tokens that count against the budget.
	spent int64
	// halt is set once no more jobs may start, and says why.
	halt *Pause
	// cost is what all the jobs have spent, and uncounted names a model that has given a reply with no usage.
	cost      jobs.Money
	uncounted string
	// agentSpent says that a coding agent, which heeds no allowances, has added to cost.
	agentSpent bool
	// closed says that the run has ended, and a straggling engine may judge nothing more.
	closed bool
	// replying counts the model calls under way, and quiet lets no more begin.
	replying int
	replied  Signal
	quiet    bool
	// revision rises with each change of a job.
	revision uint64
}

// Open takes up a run's stored jobs. Nothing happens until Reattach.
func Open(options Options) *Set {
	s := &Set{
		options: options, byID: map[string]*job{}, merges: map[string]func() (jobs.Combined, error){},
		unclaimed: map[string][]*job{}, unfinished: map[string][]*job{}, reusable: map[string][]store.Job{},
		lineages: map[lineage][]*job{}, laidOut: map[string]bool{},
	}
	s.servers = &mcptools.Servers{Settings: options.Owner.Manifest().Settings, Keeper: options.Keeper, Env: s.serverEnv}
	latest, adopted := map[string]*job{}, map[string]bool{}
	for _, rec := range options.Stored {
		j := s.add(rec, latest[rec.Activity])
		latest[rec.Activity] = j
		adopted[rec.Origin] = true
		if rec.Status.Terminal() {
			close(j.done)
		}
	}
	for _, j := range s.jobs {
		if latest[j.rec.Activity] == j {
			s.unclaimed[j.rec.InputHash] = append(s.unclaimed[j.rec.InputHash], j)
		}
	}
	s.judgeAgain()
	s.listUnfinished()
	for _, rec := range options.Reusable {
		if rec.Status == jobs.Completed && !adopted[origin(rec)] {
			s.reusable[rec.InputHash] = append(s.reusable[rec.InputHash], rec)
		}
	}
	s.options.Stored, s.options.Reusable = nil, nil
	return s
}

// Reattach follows the jobs that were running, without waiting for the engine.
func (s *Set) Reattach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.rec.Status.Terminal() {
			continue
		}
		if j.rec.StopRequested {
			j.cancel(errJobStopped)
		}
		s.drive(j, j.reoccupy())
	}
}

// Halt starts no more jobs, and lets those that run finish. Calls that are
// queued, or made later, end in pause.
func (s *Set) Halt(pause *Pause) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.haltLocked(pause)
}

func (s *Set) haltLocked(pause *Pause) {
	if s.halt != nil {
		return
	}
	s.halt = pause
	running := 0
	for _, j := range s.jobs {
		switch {
		case j.rec.Status.Terminal():
		case j.rec.Store == "":
			j.cancel(pause)
		case j.rec.Unseated:
			j.withdraw()
		default:
			running++
		}
	}
	if running > 0 && s.options.Working.Err() == nil {
		s.options.Owner.Note(fmt.Sprintf("pausing once the jobs still running (%d) have ended: %s", running, pause.Message))
	}
}

// Drain waits for every job, once the engine has returned. It gives what the
// shared worktree holds, if the run wrote there.
func (s *Set) Drain() (*jobs.Change, error) {
	s.Halt(Pausef("ended", "the run has ended"))
	s.driving.Wait()
	s.servers.Close()
	change, uncommitted := s.sharedChange()
	if !uncommitted {
		return change, nil
	}
	m := s.options.Owner.Manifest()
	change, err := s.options.Host.CommitShared(s.options.Following, m.Place.Root, m.Run)
	if err != nil {
		return nil, fmt.Errorf("cannot commit the shared worktree: %w", err)
	}
	return change, nil
}

// sharedChange is the last turn's commit in the shared worktree. uncommitted
// says that jobs have written there side by side, which commits nothing.
func (s *Set) sharedChange() (change *jobs.Change, uncommitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		rec := &j.rec
		uncommitted = uncommitted || (rec.Mode == jobs.ModeSharedWrite && rec.Store != "")
		if rec.Mode == jobs.ModeSharedTurn && rec.Current(s.options.Epoch) && rec.Result != nil && rec.Result.Change != nil {
			change = rec.Result.Change
		}
	}
	return change, uncommitted
}

// Close adds to b the jobs that must be stored together with the run's end.
func (s *Set) Close(b *store.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, j := range s.jobs {
		unjudged := j.rec.Verification == api.Pending
		if unjudged { // the run has ended before its verifier could judge
			j.rec.Verification = api.NotPassed
			j.touch()
		}
		if unjudged || j.heldBack {
			b.Job(&j.rec)
		}
	}
}

// Since returns the jobs that have changed after a revision, which is zero for
// all of them, and the revision now.
func (s *Set) Since(revision uint64) (changed []store.Job, now uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.revision > revision {
			changed = append(changed, j.rec)
		}
	}
	return changed, s.revision
}
