package activity

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
	"github.com/packetflow/packetflow/jobs/printed"
)

var errAbandoned = jobs.Errorf(jobs.CodeLost, "the run was abandoned before the computer confirmed that this job had ended")

// drive sees a job to its end. The caller holds the lock.
func (s *Set) drive(j *job, slot *manager.Slot) {
	follow := jobs.Follow{Job: j.rec.ID, Store: j.rec.Store, After: j.rec.Events}
	s.driving.Go(func() {
		defer close(j.done)
		err := j.run(slot, follow)
		if s.options.Controller.Err() != nil {
			return
		}
		if j.settle(err) {
			s.tidy(follow.Job, err == nil)
		}
	})
}

// run hands the job to the manager. An error means that no result was recorded.
func (j *job) run(slot *manager.Slot, follow jobs.Follow) (err error) {
	defer Contain(&err)
	if follow.Store == "" {
		slot = j.awaitSecrets(slot)
	}
	tracked, err := j.track(follow)
	if err != nil {
		slot.Release()
		return err
	}
	return slot.Run(j.set.options.Following, tracked)
}

// track describes the job to the manager.
func (j *job) track(follow jobs.Follow) (tracked manager.Job, err error) {
	defer Contain(&err)
	options := &j.set.options
	tracked = manager.Job{Host: options.Host, Ledger: j, Stop: j.stop, Follow: follow}
	isNew := follow.Store == "" // or else an earlier controller has sent it
	if isNew {
		err = j.lendTools()
	} else {
		tracked.Open, err = j.recall(follow.Job)
	}
	if err != nil {
		return tracked, err
	}
	if j.succession != nil {
		if err := j.goOn(j.succession); err != nil {
			return tracked, err
		}
	}
	spec := j.task.Spec
	if j.task.Gateway != nil {
		if isNew { // or else recall has put it before the job's events
			j.talk.Messages = slices.Clone(spec.History)
		}
		spec.History = nil // the controller calls the model, so the computer has no use for it
	}
	if follow.After > 0 {
		return tracked, nil
	}
	m := options.Owner.Manifest()
	spec.Env, err = options.Keys.spawnEnv(j.stop, &m, spec.Env)
	switch {
	case err == nil:
		tracked.Follow.Spec = &spec
	case j.stop.Err() == nil: // or else the manager sees to the stop, which needs no spec
		return tracked, err
	}
	return tracked, nil
}

// recall rebuilds from the store what the last controller knew of a running
// job, and returns its open questions.
func (j *job) recall(id string) (open []jobs.Event, err error) {
	db := j.set.options.Store
	j.task, err = db.Task(id)
	if err != nil {
		return nil, err
	}
	j.talk.Messages = slices.Clone(j.task.Spec.History)
	err = db.EachEvent(id, func(e jobs.Event) {
		j.hear(e)
		j.keeper.Add(e)
		if e.Question != nil {
			open = append(open, e)
		}
		open = slices.DeleteFunc(open, func(q jobs.Event) bool { return q.Seq == e.Answered })
	})
	return open, err
}

// settle ends the job with err, if its own result was not recorded. It reports
// whether the computer may have heard of the job.
func (j *job) settle(err error) (spawned bool) {
	s := j.set
	s.mu.Lock()
	defer s.mu.Unlock()
	spawned = j.rec.Store != ""
	j.task, j.succession, j.talk, j.draft = store.Task{}, nil, jobs.Conversation{}, nil
	j.keeper = printed.Keeper{}
	j.noteBug(err)
	switch pause, paused := errors.AsType[*Pause](err); {
	case err == nil:
	case paused && j.bug == nil:
		j.heldBack = true
		j.end(jobs.Failure(jobs.Errorf(jobs.CodeCancelled, "not started: %s", pause.Message)), time.Now())
	case spawned && s.options.Following.Err() != nil:
		j.end(jobs.Failure(errAbandoned), time.Now())
		j.save(&store.Batch{})
	default:
		j.end(jobs.Failure(err), time.Now())
		j.save(&store.Batch{})
	}
	return spawned
}

// How long tidying waits for a computer that has gone away.
const (
	releaseWait = time.Minute
	cancelWait  = time.Hour
)

// tidy lets the computer drop the journal of a job whose result is stored, and
// otherwise cancels the job, since it may still be running.
func (s *Set) tidy(id string, resultStored bool) {
	tidy, limit := s.options.Host.Cancel, cancelWait
	if resultStored {
		tidy, limit = s.options.Host.Release, releaseWait
	}
	s.options.Background(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		_ = tidy(ctx, id) // the agent expires what nobody releases
	})
}
