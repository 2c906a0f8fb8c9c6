package activity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// job is one attempt at an activity. The run's lock guards what changes.
type job struct {
	run      *Run
	previous *job
	children []*job
	stop     context.Context
	cancel   context.CancelCauseFunc
	// done is closed when the job has ended, or the controller is ending.
	done chan struct{}

	rec store.Job
	// unsaved marks changes to rec that can wait for the end of the run,
	// because a replay makes them again.
	unsaved           bool
	counted, admitted bool
	revision          uint64
	held              held

	// The rest is dropped when the job ends.
	task store.Task
	// talk is the conversation so far, kept when the controller calls the model.
	talk    jobs.Conversation
	turns   int
	turning sync.Mutex
	// draft is the reply being written, which is shown but not stored.
	draft    []jobs.Event
	appended signal
}

func (r *Run) add(rec store.Job, previous *job) *job {
	j := &job{run: r, rec: rec, previous: previous, done: make(chan struct{})}
	j.stop, j.cancel = context.WithCancelCause(r.working)
	r.jobs, r.byID[rec.ID] = append(r.jobs, j), j
	if parent := r.byID[rec.Parent]; parent != nil {
		parent.children = append(parent.children, j)
	}
	j.touch()
	return j
}

// restore takes up the stored jobs.
func (r *Run) restore(stored []store.Job) {
	latest := map[string]*job{}
	for _, rec := range stored {
		j := r.add(rec, latest[rec.Activity])
		latest[rec.Activity] = j
		if rec.Cached && rec.Epoch < r.rec.Epoch {
			j.rec.Cached, j.unsaved = false, true
		}
		if rec.Status.Terminal() {
			close(j.done)
		}
	}
	for _, j := range r.jobs {
		if latest[j.rec.Activity] == j {
			r.unclaimed[j.rec.InputHash] = append(r.unclaimed[j.rec.InputHash], j)
		}
	}
}

// reattach follows the jobs that were running, without waiting for the engine.
func (r *Run) reattach() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, j := range r.jobs {
		if j.rec.Status.Terminal() {
			continue
		}
		if j.rec.StopRequested {
			j.cancel(errJobStopped)
		}
		r.drive(j, r.Manager.Occupy())
	}
}

// place records where in the workflow the job's call now stands.
func (j *job) place(call Call, index int) {
	j.rec.Label, j.rec.Phase, j.rec.Step = call.Label, call.Phase, call.Step
	j.rec.CallPath, j.rec.CallIndex, j.unsaved = call.Path, index, true
	j.run.addPhase(call.Phase)
	j.touch()
}

// adopt completes the job with an earlier run's result.
func (j *job) adopt(earlier store.Job) {
	j.rec.Status, j.rec.Cached, j.rec.Result = jobs.Completed, true, earlier.Result
	j.rec.Origin, j.rec.Usage, j.rec.Tools = cmp.Or(earlier.Origin, earlier.ID), earlier.Usage, earlier.Tools
	close(j.done)
}

// drive sees a job to its end. The caller holds the lock.
func (r *Run) drive(j *job, slot *manager.Slot) {
	r.driving.Go(func() {
		defer close(j.done)
		tracked, err := j.track()
		if err != nil {
			slot.Release()
		} else {
			err = slot.Run(r.following, tracked)
		}
		j.flush()
		if r.life.Err() == nil {
			j.settle(err)
		}
	})
}

// track describes the job to the manager.
func (j *job) track() (tracked manager.Job, err error) {
	r := j.run
	r.mu.Lock()
	id, env := j.rec.ID, r.Config.JobEnv(r.rec.Computer, r.Local, r.env)
	tracked = manager.Job{Host: r.Host, Ledger: j, Stop: j.stop, Follow: jobs.Follow{Job: id, Store: j.rec.Store, After: j.rec.Events}}
	r.mu.Unlock()
	if tracked.Follow.Store != "" {
		if tracked.Open, err = j.recall(id); err != nil {
			return tracked, err
		}
	}
	s := j.task.Spec
	if j.task.Gateway != nil {
		j.talk.Messages, s.History = slices.Concat(s.History, j.talk.Messages), nil
	}
	env.Set, env.Files = append(env.Set, s.Env.Set...), s.Env.Files
	s.Env = env
	if tracked.Follow.After == 0 {
		tracked.Follow.Spec = &s
	}
	return tracked, nil
}

// recall rebuilds from the store what the last controller knew of a running
// job, and returns its open questions.
func (j *job) recall(id string) (open []jobs.Event, err error) {
	if j.task, err = j.run.Store.Task(id); err != nil {
		return nil, err
	}
	for after := uint64(0); ; {
		page, err := j.run.Store.Events(id, after)
		if err != nil || len(page) == 0 {
			return open, err
		}
		for _, e := range page {
			after = e.Seq
			if j.task.Gateway != nil {
				j.talk.Apply(e)
			}
			if e.Question != nil {
				open = append(open, e)
			}
			open = slices.DeleteFunc(open, func(q jobs.Event) bool { return q.Seq == e.Answered })
		}
	}
}

// How long tidying waits for a computer that has gone away.
const (
	releaseWait = time.Minute
	cancelWait  = time.Hour
)

// settle ends the job with err, if its own result was not recorded.
func (j *job) settle(err error) {
	r := j.run
	r.mu.Lock()
	id, spawned, wait := j.rec.ID, j.rec.Store != "", func() error { return nil }
	if err != nil {
		if pause := new(Pause); errors.As(err, &pause) {
			// It never started. A replay must ask again, not find it cancelled.
			j.end(jobs.Failure(jobs.Errorf(jobs.CodeCancelled, "not started: %s", pause.Message)))
			j.cancel(pause)
			j.unsaved = true
		} else {
			if spawned && r.following.Err() != nil {
				err = errAbandoned
			}
			j.end(jobs.Failure(err))
			wait = j.save(&store.Batch{})
		}
	}
	j.task, j.talk, j.draft = store.Task{}, jobs.Conversation{}, nil
	r.mu.Unlock()
	if wait() != nil {
		r.mu.Lock()
		j.unsaved = true
		r.mu.Unlock()
	}
	if !spawned {
		return
	}
	r.Background(func(ctx context.Context) {
		tidy, limit := r.Host.Release, releaseWait
		if err != nil {
			tidy, limit = r.Host.Cancel, cancelWait
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		_ = tidy(ctx, id) // the agent expires what nobody releases
	})
}

// end sets the job's result. The caller holds the lock, and saves the job.
func (j *job) end(result jobs.Result) {
	j.rec.Status, j.rec.Result, j.rec.Doing, j.rec.Ended = result.Status, &result, "", time.Now()
	if pause := j.pause(); pause != nil && j.run.working.Err() == nil {
		j.run.haltLocked(pause)
	}
	j.touch()
	j.appended.fire()
}

// pause is set when the job's end is no verdict on its work, and trying again
// later may well succeed.
func (j *job) pause() *Pause {
	if j.rec.Result.Error == nil {
		return nil
	}
	switch e := j.rec.Result.Error; e.Code {
	case jobs.CodeAuth, jobs.CodeQuota, jobs.CodeLost:
		return &Pause{api.Failure{Kind: string(e.Code), Message: j.rec.Label + ": " + e.Message, Job: j.rec.ID}}
	}
	return nil
}

// save queues the job's record and its held events with b. The caller holds
// the lock, and waits after letting go of it.
func (j *job) save(b *store.Batch) (wait func() error) {
	events := j.held
	j.held, j.unsaved = held{err: events.err}, false
	if events.timer != nil {
		events.timer.Stop()
	}
	events.batch.Add(b)
	events.batch.Job(&j.rec)
	written := j.run.Store.Write(&events.batch)
	if events.size == 0 {
		return written
	}
	return func() error {
		err := written()
		j.run.mu.Lock()
		defer j.run.mu.Unlock()
		j.held.err = cmp.Or(j.held.err, err)
		j.appended.fire()
		return err
	}
}

var errJobStopped = jobs.Errorf(jobs.CodeCancelled, "the job was stopped")

// StopJob cancels one job, and returns a channel that is closed when it has
// ended. The workflow sees a failed call.
func (r *Run) StopJob(id string) (<-chan struct{}, error) {
	r.mu.Lock()
	j, wait := r.byID[id], func() error { return nil }
	if j == nil {
		r.mu.Unlock()
		return nil, jobs.Errorf(jobs.CodeNotFound, "run %s has no job %s", r.rec.ID, id)
	}
	if j.rec.Status == jobs.Running {
		j.rec.StopRequested = true
		wait = j.save(&store.Batch{})
	}
	j.cancel(errJobStopped)
	r.mu.Unlock()
	return j.done, wait()
}
