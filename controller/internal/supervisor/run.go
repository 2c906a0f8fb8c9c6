package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Run is a run that this controller drives.
type Run struct {
	group  *Group
	link   Link
	driver Driver

	record    *record
	jobs      *activity.Set
	keys      *activity.Keys
	questions *activity.Questions
	inside    *inside
	// changed is fired whenever anything that Since shows has changed.
	changed activity.Signal
	// waits is fired when a job starts or stops waiting for a key or an answer.
	waits activity.Signal
	// source names this run in its watchers' cursors.
	source string

	life activity.Lifetime
	// cancel ends life.Working, abandon ends life.Following, and letGo ends life.Controller for this run alone.
	cancel, abandon context.CancelCauseFunc
	letGo           context.CancelFunc
	// release ends the run's hold on its link. When the run is detached, HandOff sees to that and to the
	// reservation.
	reservation *reservation
	release     func()

	// confirmed is closed once the planner has no check under way: see confirm. invalid is the refusal that such a
	// check has ended with, if any.
	confirmed chan struct{}
	invalid   error
	// exited is closed when the run's goroutine has returned. done is closed then too, but for a detached run only
	// once HandOff has put its successor in the seat.
	exited, done chan struct{}
}

// Done implements Live.
func (r *Run) Done() <-chan struct{} { return r.done }

// engine is what drives the run. It is made before the run is first shown, so
// that its steps are listed by then.
func (r *Run) engine(fault error) activity.Engine {
	var engine activity.Engine
	if fault == nil && r.life.Working.Err() == nil {
		engine, fault = r.makeEngine()
	}
	return func(ctx context.Context) (_ json.RawMessage, err error) {
		defer activity.Contain(&err)
		pause, paused := errors.AsType[*activity.Pause](fault)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case paused:
			return nil, pause
		case fault != nil:
			return nil, activity.Pausef("configuration", "%v", fault)
		}
		if err := r.prepare(ctx); err != nil {
			return nil, err
		}
		return engine(ctx)
	}
}

func (r *Run) makeEngine() (_ activity.Engine, err error) {
	defer activity.Contain(&err)
	return r.driver.Engine(r.inside)
}

// prepare finishes the plan of a run whose allocation was still queued when it began.
func (r *Run) prepare(ctx context.Context) error {
	m := r.record.Manifest()
	if m.Place.Prepared {
		return nil
	}
	if _, err := r.link.Host().Hello(ctx); err != nil {
		return err
	}
	prepared, err := r.group.options.Planner.Finish(ctx, m, r.keys.Env(), r.record.Note)
	if err == nil {
		r.record.amend(func(m *manifest.Manifest) { *m = prepared })
	}
	return err
}

// confirm waits for the check of the root that the planner left running beside the first job, to save a round
// trip. If the request turns out to be invalid, the run is removed as if it had never begun.
func (r *Run) confirm(check func() (func(*manifest.Manifest), error)) (Live, error) {
	confirmed := sync.OnceFunc(func() { close(r.confirmed) })
	defer confirmed()
	amend, err := check()
	switch {
	case err == nil:
		r.record.amend(amend)
	case jobs.CodeOf(err) == jobs.CodeInvalid:
		r.invalid = err
		r.Stop(true)
		confirmed()
		<-r.done
		return nil, err
	}
	// After any other error a job may have started, so the run stands.
	return r, nil
}

// ending is how an engine and its jobs came out.
type ending struct {
	result json.RawMessage
	change *jobs.Change
	// weakened is as in store.Summary.
	weakened string
	err      error
}

// execute follows the run's unfinished jobs, runs the engine from its start, and
// stores how the run ended. It reports false if the controller ended or the run
// was detached first.
func (r *Run) execute(engine activity.Engine) (ended bool) {
	defer r.letGo()
	var end ending
	r.jobs.Reattach()
	end.result, end.err = engine(r.life.Working)
	if pause, paused := errors.AsType[*activity.Pause](end.err); paused {
		r.jobs.Halt(pause) // its jobs may finish, so that a resume does not pay for them twice
	} else {
		r.cancel(jobs.Errorf(jobs.CodeCancelled, "the run ended before this job did"))
	}
	change, err := r.jobs.Drain()
	end.change, end.err = change, r.jobs.WithFinalCost(cmp.Or(end.err, err))

	<-r.confirmed
	if r.life.Controller.Err() != nil {
		return false
	}
	var b store.Batch
	r.jobs.Close(&b)
	all, _ := r.jobs.Since(0)
	if r.invalid != nil {
		return r.record.forget(all)
	}
	end.weakened = weakened(all, r.record.Epoch(), end.change)
	return r.record.finish(&b, end, r.jobs.Stats(r.record.current().Stats.Phases), r.group.post)
}
