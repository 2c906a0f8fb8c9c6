package activity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// job is one attempt at an activity. The set's lock guards what changes.
type job struct {
	set      *Set
	previous *job
	children []*job
	stop     context.Context
	cancel   context.CancelCauseFunc
	// done is closed when the job has ended, or the controller is ending.
	done chan struct{}

	rec      store.Job
	revision uint64
	// stored is the job's latest write, and queued the bytes of events that may not be on disk yet.
	stored *store.Commit
	queued int64
	// heldBack marks a job that a pause kept from starting. It is stored only
	// with the run's end, so that a replay before then makes the call again.
	heldBack          bool
	counted, admitted bool
	// withdrawing says that a pause has asked for it to leave the queue for GPUs.
	withdrawing bool
	// bug is a panic in the controller's work for this job.
	bug *Pause
	// began is the time of the first event, or the end of a wait for GPUs, by the computer's clock.
	began time.Time

	// The rest is dropped when the job ends.
	task store.Task
	// priced is its tariff, once that has been looked up.
	priced *config.Tariff
	// unpriced is a model with no price that its coding agent has used.
	unpriced *config.Choice
	// succession is set for a new job that goes on from another.
	succession *succession
	// talk is the conversation so far, kept when the controller calls the model.
	talk jobs.Conversation
	// turning guards the count of turns, and of compactions since the last one.
	turning            sync.Mutex
	turns, compactions int
	// surveyed, under turning too, says that this process has asked the model's server about itself.
	surveyed bool
	// draft is the reply being written, which is shown but not stored.
	draft    []jobs.Event
	appended Signal
	// keeper bounds the stored output, and call is the latest tool call in a few words.
	keeper printed.Keeper
	call   string
}

func (s *Set) add(rec store.Job, previous *job) *job {
	j := &job{set: s, rec: rec, previous: previous, done: make(chan struct{})}
	j.stop, j.cancel = context.WithCancelCause(s.options.Working)
	s.jobs = append(s.jobs, j)
	s.byID[rec.ID] = j
	s.cost = s.cost.Plus(rec.Cost.Amount)
	s.lines[line(rec.Position)] = append(s.lines[line(rec.Position)], j)
	if parent := s.byID[rec.Parent]; parent != nil {
		parent.children = append(parent.children, j)
	}
	j.touch()
	return j
}

// touch tells watchers that the job has changed. The caller holds the lock.
func (j *job) touch() {
	j.set.revision++
	j.revision = j.set.revision
	j.set.options.Changed.Fire()
}

// save queues the job's record together with b. The caller holds the lock, and
// lets go of it before waiting.
func (j *job) save(b *store.Batch) *store.Commit {
	b.Job(&j.rec)
	j.stored = j.set.options.Store.Write(b)
	j.touch()
	return j.stored
}

// serveAgain has a stored job answer the call that now stands at position.
func (j *job) serveAgain(position store.Position) {
	cached := j.rec.Cached || j.rec.Epoch < j.set.options.Epoch
	if cached != j.rec.Cached || position != j.rec.Position {
		j.rec.Cached, j.rec.Position = cached, position
		j.save(&store.Batch{})
	}
}

// adopt completes the job with an earlier run's result.
func (j *job) adopt(earlier store.Job) {
	j.rec.Status, j.rec.Cached, j.rec.Origin = jobs.Completed, true, origin(earlier)
	j.rec.Result, j.rec.Usage, j.rec.Tools = earlier.Result, earlier.Usage, earlier.Tools
	j.save(&store.Batch{})
	close(j.done)
}

// refuse ends a job that cannot be started.
func (j *job) refuse(why error) {
	j.end(jobs.Failure(why), time.Now())
	j.save(&store.Batch{})
	close(j.done)
}

// origin is the job that really did a job's work.
func origin(rec store.Job) string { return cmp.Or(rec.Origin, rec.ID) }

// end sets the job's result. The caller holds the lock, and saves the job.
func (j *job) end(result jobs.Result, at time.Time) {
	j.rec.Status, j.rec.Result, j.rec.Doing, j.rec.Ended = result.Status, &result, "", at
	j.rec.WaitingFor, j.rec.Withdrawn = "", j.withdrawing && j.rec.Unseated && result.Status == jobs.Cancelled
	if pause := j.pause(); pause != nil && j.set.options.Working.Err() == nil {
		j.set.haltLocked(pause)
	}
	j.touch()
	j.appended.Fire()
}

// pause is set when the job's end is no verdict on its work, and trying again
// later may well succeed.
func (j *job) pause() *Pause {
	if j.bug != nil || j.rec.Result.Error == nil {
		return j.bug
	}
	switch e := j.rec.Result.Error; e.Code {
	case jobs.CodeAuth, jobs.CodeQuota, jobs.CodeMaxCost, jobs.CodeLost:
		return &Pause{api.Failure{Kind: string(e.Code), Message: j.rec.Label + ": " + e.Message, Job: j.rec.ID}}
	case jobs.CodeInvalid:
		if j.rec.Unseated { // the computer has too few GPUs
			return &Pause{api.Failure{Kind: "configuration", Message: j.rec.Label + ": " + e.Message, Job: j.rec.ID}}
		}
	}
	return nil
}

// noteBug keeps err if it stands for a panic. The caller holds the lock.
func (j *job) noteBug(err error) {
	if pause, ok := errors.AsType[*Pause](err); ok && pause.Kind == KindBug {
		j.bug = pause
	}
}

// Wait implements Pending.
func (j *job) Wait() (_ Outcome, err error) {
	defer Contain(&err)
	s := j.set
	<-j.done
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(j)
	if err := context.Cause(s.options.Working); err != nil {
		return Outcome{}, err
	}
	if j.heldBack || j.rec.Withdrawn {
		return Outcome{}, s.halt
	}
	if pause := j.pause(); pause != nil {
		s.haltLocked(pause)
		return Outcome{}, s.halt
	}
	return Outcome{Job: j.rec.ID, Label: j.rec.Label, Folder: ownFolder(j.rec.Position), Cached: j.rec.Cached, Result: *j.rec.Result}, nil
}

// Cancel implements Pending.
func (j *job) Cancel(reason string) { j.cancel(jobs.Errorf(jobs.CodeCancelled, "%s", reason)) }

var errJobStopped = jobs.Errorf(jobs.CodeCancelled, "the job was stopped")

// StopJob cancels one job, and returns a channel that is closed when it has
// ended. The workflow sees a failed call. stored tells when the stop would
// survive a restart; it is nil if there is nothing to store.
func (s *Set) StopJob(id string) (done <-chan struct{}, stored *store.Commit, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byID[id]
	if j == nil {
		return nil, nil, jobs.Errorf(jobs.CodeNotFound, "the run has no job %s", id)
	}
	return j.done, j.requestStop(), nil
}

// StopJobs cancels every job that has not ended.
func (s *Set) StopJobs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		j.requestStop()
	}
}

func (j *job) requestStop() *store.Commit {
	defer j.cancel(errJobStopped)
	if j.rec.Status != jobs.Running {
		return nil
	}
	if j.set.options.Controller.Err() != nil {
		return nil // the job's record may be another controller's by now
	}
	j.rec.StopRequested = true
	return j.save(&store.Batch{})
}

// Tail is the live end of a job's transcript.
type Tail struct {
	// Draft is the reply being written, which follows event After.
	Draft []jobs.Event
	After uint64
	// Stored, if set, is closed once the store has the events up to After.
	Stored <-chan struct{}
	// Appended is closed when there is more, and Done when there never will be.
	Appended, Done <-chan struct{}
}

// Tail returns the live end of a job's transcript, if the run has the job.
func (s *Set) Tail(id string) (Tail, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byID[id]
	if j == nil {
		return Tail{}, false
	}
	tail := Tail{Draft: slices.Clip(j.draft), After: j.rec.Events, Appended: j.appended.Next(), Done: j.done}
	if j.stored != nil {
		tail.Stored = j.stored.Done()
	}
	return tail, true
}
