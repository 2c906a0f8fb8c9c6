// Package activity is the core under both workflow languages. Each call that a
// workflow makes becomes an activity, known by its input hash and call path,
// and each attempt at it a job. Caching, limits, the budget, statistics and
// cancellation are here, once.
//
// An engine is always run from its start. After a restart or a resume its
// calls find their stored activities, so it arrives where it was without
// repeating any work.
package activity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// Services is what a run needs from the controller.
type Services struct {
	Store   *store.Store
	Gateway *gateway.Gateway
	Config  *config.Config
	Host    jobs.Host
	Manager *manager.Manager
	// Local says that Host is the user's own machine.
	Local bool
	// Background runs tidying that may outlast the run, but not the controller.
	Background func(func(context.Context))
	// Tool runs a call of one of a job's AskedTools. After a restart it may
	// see the same request again.
	Tool func(context.Context, *Run, ToolRequest) (string, error)
}

// ToolRequest is a job's call of a tool that the controller runs.
type ToolRequest struct {
	Job      api.Job
	Task     store.Task
	Question uint64
	Call     jobs.ToolCall
}

// Engine runs a workflow to its result. ctx ends when the run is stopped.
type Engine func(ctx context.Context) (json.RawMessage, error)

// Pause is an error that leaves a run paused rather than failed.
type Pause struct{ api.Failure }

// Pausef formats a Pause.
func Pausef(kind, format string, args ...any) *Pause {
	return &Pause{api.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}}
}

var (
	errStopped   = jobs.Errorf(jobs.CodeCancelled, "the run was stopped")
	errAbandoned = jobs.Errorf(jobs.CodeLost, "the run was abandoned before the computer confirmed that this job had ended")
)

// Run is a run in progress.
type Run struct {
	Services
	// life ends with the controller, following also when the run is abandoned,
	// and working also when it is stopped.
	life, following, working context.Context
	abandon, stop            context.CancelCauseFunc
	driving                  sync.WaitGroup
	done                     chan struct{}

	mu  sync.Mutex
	rec store.Run
	env config.Env
	// recovered says that the client which had the run's keys may be gone.
	recovered bool
	// stoppedAt is the steps as they stood when an earlier controller was asked
	// to stop the run. Its engine is not replayed, so nothing else tells of them.
	stoppedAt []api.Step
	jobs      []*job
	byID      map[string]*job
	// unclaimed holds, by input hash, the latest attempt of each stored
	// activity that the engine has not asked for yet.
	unclaimed map[string][]*job
	// reusable holds, likewise, the completed jobs of an earlier run.
	reusable map[string][]store.Job
	calls    int
	spent    int64
	halt     *Pause
	waits    waits

	revision uint64
	changed  signal
}

// Open takes up a run with its stored jobs. recovered says that it was running
// when the last controller ended. Nothing happens until Execute.
func Open(life context.Context, services Services, rec store.Run, stored []store.Job, env config.Env, recovered bool) *Run {
	r := &Run{
		Services: services, life: life, rec: rec, env: env, recovered: recovered, done: make(chan struct{}),
		byID: map[string]*job{}, unclaimed: map[string][]*job{}, reusable: map[string][]store.Job{},
	}
	r.following, r.abandon = context.WithCancelCause(life)
	r.working, r.stop = context.WithCancelCause(r.following)
	r.rec.Steps, r.rec.Log, r.rec.Stats = []api.Step{}, nil, api.Stats{}
	if rec.StopRequested {
		r.stoppedAt = rec.Steps
		r.stop(errStopped)
	}
	if rec.Abandoned {
		r.abandon(errAbandoned)
	}
	r.restore(stored)
	return r
}

// Record returns the run's record as it is now.
func (r *Run) Record() store.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rec
}

// Amend changes the run's record, and stores it.
func (r *Run) Amend(change func(*store.Run)) error {
	r.mu.Lock()
	change(&r.rec)
	r.touch()
	var b store.Batch
	b.Run(&r.rec)
	wait := r.Store.Write(&b)
	r.mu.Unlock()
	return wait()
}

// Done is closed when Execute has returned.
func (r *Run) Done() <-chan struct{} { return r.done }

// Stop cancels the run. It ends once the computer has confirmed the end of
// every job, or with abandon at once. The stop is stored, so that a later
// controller delivers it if this one cannot.
func (r *Run) Stop(abandon bool) error {
	err := r.Amend(func(rec *store.Run) {
		if rec.Status == api.Running {
			rec.StopRequested, rec.Abandoned = true, rec.Abandoned || abandon
		}
	})
	r.stop(errStopped)
	if abandon {
		r.abandon(errAbandoned)
	}
	return err
}

// Execute re-attaches to the run's unfinished jobs, runs the engine, and
// stores how the run ended. If the controller ends first, the run stays
// running in the store. The error is a failure to store the end.
func (r *Run) Execute(engine Engine) error {
	defer close(r.done)
	defer r.abandon(nil)
	r.reattach()
	r.recallSteps()
	var result json.RawMessage
	err := context.Cause(r.working)
	if err == nil {
		result, err = engine(r.working)
	}

	// A paused run lets its jobs finish, so that resuming does not pay twice.
	if pause := new(Pause); errors.As(err, &pause) {
		r.Halt(pause)
	} else {
		r.stop(jobs.Errorf(jobs.CodeCancelled, "the run ended before this job did"))
	}
	r.mu.Lock()
	if r.halt == nil {
		r.halt = Pausef("ended", "the run has ended")
	}
	r.mu.Unlock()
	r.driving.Wait()

	change, changeErr := r.sharedChange()
	if r.life.Err() != nil {
		return nil
	}
	if err == nil {
		err = changeErr
	}
	return r.finish(result, change, err)
}

// sharedChange is what the shared worktree holds, if the run wrote there.
func (r *Run) sharedChange() (change *jobs.Change, err error) {
	r.mu.Lock()
	root, id, uncommitted := r.rec.Root, r.rec.ID, false
	for _, j := range r.jobs {
		uncommitted = uncommitted || (j.rec.Mode == jobs.ModeSharedWrite && j.rec.Store != "")
		if j.rec.Mode == jobs.ModeSharedTurn && j.rec.Current(r.rec.Epoch) && j.rec.Result != nil && j.rec.Result.Change != nil {
			change = j.rec.Result.Change
		}
	}
	r.mu.Unlock()
	if uncommitted {
		if change, err = r.Host.CommitShared(r.following, root, id); err != nil {
			return nil, fmt.Errorf("cannot commit the shared worktree: %w", err)
		}
	}
	return change, nil
}

func (r *Run) finish(result json.RawMessage, change *jobs.Change, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := &r.rec
	rec.Result, rec.Change, rec.Ended = result, change, time.Now()
	pause, failure := new(Pause), new(api.Failure)
	switch {
	case err == nil:
		rec.Status = api.Completed
	case rec.StopRequested:
		rec.Status = api.Cancelled
	case errors.As(err, &pause):
		rec.Status, rec.Failure = api.Paused, &pause.Failure
	case errors.As(err, &failure):
		rec.Status, rec.Failure = api.Failed, failure
	default:
		rec.Status, rec.Failure = api.Failed, &api.Failure{Kind: string(jobs.CodeOf(err)), Message: err.Error()}
	}
	if rec.Failure != nil {
		rec.Error = api.Nullable(rec.Failure.Message)
	}
	r.closeSteps()
	rec.Stats = r.stats()
	r.touch()

	var b store.Batch
	b.Run(rec)
	for _, j := range r.jobs {
		if j.unsaved {
			b.Job(&j.rec)
		}
	}
	// The lock is held through the write: nobody hears of an end that a crash
	// could still take back.
	return r.Store.Write(&b)()
}

// Halt starts no more jobs, and lets those that run finish. Calls that are
// queued, or made later, end in pause.
func (r *Run) Halt(pause *Pause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.haltLocked(pause)
}

func (r *Run) haltLocked(pause *Pause) {
	if r.halt != nil {
		return
	}
	r.halt = pause
	running := 0
	for _, j := range r.jobs {
		switch {
		case j.rec.Status.Terminal():
		case j.rec.Store == "":
			j.cancel(pause)
		default:
			running++
		}
	}
	if running > 0 {
		r.logLocked(fmt.Sprintf("pausing once the jobs still running (%d) have ended: %s", running, pause.Message))
	}
}

// signal wakes everyone who waits for a change. Its owner's lock guards it.
type signal struct{ ch chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) fire() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}
