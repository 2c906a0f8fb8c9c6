package activity

import (
	"cmp"
	"context"
	"errors"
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
	set *Set
	// previous is the attempt before this one, and children are the subagents that it asked for.
	previous *job
	children []*job
	// stop ends when the job is to be cancelled, and its cause says why.
	stop   context.Context
	cancel context.CancelCauseFunc
	// done is closed when the job has ended, or the controller is ending.
	done chan struct{}

	rec      store.Job
	revision uint64
	// stored is the job's latest write, and queued the bytes of events that may not be on disk yet.
	stored *store.Commit
	queued int64
	// heldBack marks a job that a pause kept from starting. It is stored only
	// with the run's end, so that a replay before then makes the call again.
	heldBack bool
	// counted says that its tokens are in Set.spent, and admitted is as in Call.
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
	lineage := lineageOf(rec.Position)
	s.lineages[lineage] = append(s.lineages[lineage], j)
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
	j.rec.Status = jobs.Completed
	j.rec.Cached, j.rec.Origin = true, origin(earlier)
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
	j.rec.Status, j.rec.Result = result.Status, &result
	j.rec.Ended = at
	j.rec.Doing, j.rec.WaitingFor = "", ""
	j.rec.Withdrawn = j.withdrawing && j.rec.Unseated && result.Status == jobs.Cancelled
	if pause := j.pause(); pause != nil && j.set.options.Working.Err() == nil {
		j.set.haltLocked(pause)
	}
	j.touch()
	j.appended.Fire()
}

// pause is why an ended job should pause its run, or nil. It should if its failure says nothing of its work, as
// with a spent quota, so that trying again later may well succeed.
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
	if err := s.options.interruption(); err != nil {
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
