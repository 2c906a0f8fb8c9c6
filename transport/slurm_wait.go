package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/internal/slurm"
)

const (
	firstPoll = 200 * time.Millisecond
	// busyPoll is the least pause after a command that failed in passing.
	busyPoll = time.Second
	maxPoll  = 15 * time.Second

	// slowSlurm is how long callers wait for Slurm's first word before they are told that it is slow.
	slowSlurm = 30 * time.Second
	// withdrawLimit is how long a place in the queue is cancelled again and again.
	withdrawLimit = 30 * time.Minute

	// acceptedLag is how long squeue may leave out a job that sbatch has accepted,
	// as where a site caches its answers. doubtfulLag is the same for one whose
	// sbatch failed in passing, and which an overloaded Slurm may yet take.
	acceptedLag = time.Minute
	doubtfulLag = 5 * time.Second
)

var (
	// errNotYet has an allocationWait look again after a pause.
	errNotYet        = errors.New("the allocation is not ready")
	errLoginHostLost = errors.New("the connection to the login host was lost")
)

// busy is a failure of Slurm's that is expected to pass.
type busy struct{ error }

// submission is a call of sbatch whose job squeue has not shown yet.
type submission struct {
	id string
	// lag is how long that is waited for, from the first listing that missed it.
	lag    time.Duration
	missed time.Time
}

// allocationWait follows an allocation for one attempt. Slurm's commands are
// not cut short with the attempt, so that a withdrawal comes after any submission.
type allocationWait struct {
	*slurmRoute
	attempt *attempt
	request slurm.Request
	// watched is set while an allocation on its way has been in sight without
	// a gap. If it goes then, it did not just run out of idle time unseen.
	watched bool
}

// await returns once the allocation's agent answers. A busy Slurm is waited
// for like a place in its queue.
func (w *allocationWait) await(ctx context.Context) (*connection, error) {
	w.attempt.introduce(w.standIn)
	defer time.AfterFunc(slowSlurm, func() { w.attempt.slow("Slurm is slow to answer") }).Stop()
	for pause := firstPoll; ; pause = min(pause*5/4, maxPoll) {
		conn, err := w.advance(ctx)
		if trouble, passing := errors.AsType[busy](err); passing {
			w.watched = false
			pause = max(pause, busyPoll)
			w.attempt.queued("Slurm is not answering, and is asked again: " + trouble.Error())
		} else if !errors.Is(err, errNotYet) {
			return conn, err
		}
		select {
		case <-time.After(pause):
		case <-w.standIn.session.Done():
			return nil, errLoginHostLost
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// advance looks at the queue, and takes the next step.
func (w *allocationWait) advance(ctx context.Context) (*connection, error) {
	list, err := w.list()
	if err != nil {
		return nil, err
	}
	found := list.Current()
	if found.Pending() {
		w.queue.Await(w.attempt.link.ctx, found)
	}
	w.attempt.standBy(w.standIn, found.Vacant())
	// A submission that seemed to fail may have been taken after all, and two controllers may both submit.
	w.queue.Cancel(w.attempt.link.ctx, list.Waiting(found.ID))
	switch {
	case found.Headless():
		w.queue.Release(w.attempt.link.ctx, found)
		w.attempt.queued("Slurm job " + found.ID + " has lost its first node, and is cancelled")
		return nil, errNotYet
	case found.Running():
		return w.enter(ctx, found)
	case found.ID != "":
		w.watched = true
		w.attempt.queued(found.String())
		return nil, errNotYet
	case w.unlisted != nil:
		w.attempt.queued("Slurm has yet to list the allocation")
		return nil, errNotYet
	case w.watched:
		return nil, refused{endedEarly(w.queue.Log(w.attempt.link.ctx))}
	case !w.attempt.needsAgent():
		return nil, errNoAllocation
	}
	if err := w.submit(); err != nil {
		return nil, err
	}
	return w.advance(ctx)
}

// list also settles whether the latest submission is still to be expected.
func (w *allocationWait) list() (slurm.Listing, error) {
	list, err := w.queue.List(w.attempt.link.ctx)
	failure, failed := errors.AsType[slurm.Failure](err)
	switch {
	case failure.Mistaken():
		return nil, refused{jobs.Errorf(jobs.CodeInvalid, "%s", failure)}
	case failed && (w.answered || slurm.Passing(err)):
		return nil, busy{err}
	case err != nil:
		return nil, err
	}
	w.answered = true
	switch s := w.unlisted; {
	case s == nil:
	case list.Current().ID != "" || list.Has(s.id):
		w.unlisted = nil
	case s.missed.IsZero():
		s.missed = time.Now()
	case time.Since(s.missed) > s.lag:
		w.unlisted = nil
	}
	return list, nil
}

func (w *allocationWait) submit() error {
	w.unlisted = &submission{lag: doubtfulLag}
	id, err := w.queue.Submit(w.attempt.link.ctx)
	failure, failed := errors.AsType[slurm.Failure](err)
	switch {
	case err == nil:
		w.watched = true
		w.unlisted = &submission{id: id, lag: acceptedLag}
		return nil
	case !failed:
		return err
	case slurm.Passing(err):
		return busy{err}
	}
	// Words that we do not know are a refusal only if Slurm is well, and has no such job.
	list, err := w.list()
	if err != nil || list.Current().ID != "" {
		return err
	}
	w.unlisted = nil
	return refused{jobs.Errorf(jobs.CodeInvalid, "%s", failure)}
}

func (w *allocationWait) enter(ctx context.Context, found slurm.Allocation) (*connection, error) {
	session, failure := w.conn.Greet(ctx, w.request.Enter(found))
	switch {
	case failure == nil:
		return &connection{session: session, read: w.standIn.read, checks: w.standIn.checks, standIn: w.standIn}, nil
	case slurm.Passing(failure):
		return nil, busy{failure}
	case errors.Is(failure, remote.ErrEnded):
		// It may just have ended, as it has when that is why the link was cut.
		list, err := w.list()
		if err != nil {
			return nil, err
		}
		if list.Current() != found {
			return nil, errNotYet
		}
	}
	return nil, fmt.Errorf("cannot enter Slurm job %s: %w", found.ID, failure)
}

// withdraw gives up the place in the queue, unless another controller waits for it.
// It goes on until Slurm shows that the place has gone or the link is wanted
// again. An allocation that it misses starts, and is released when idle.
func (w *allocationWait) withdraw() {
	link := w.attempt.link
	w.attempt.leaving("giving up the place in Slurm's queue")
	limit := time.After(withdrawLimit)
	for pause := firstPoll; !w.attempt.wanted(); pause = min(pause*5/4, maxPoll) {
		list, err := w.list()
		waiting := list.Waiting("")
		_, passing := errors.AsType[busy](err)
		gone := err == nil && len(waiting) == 0 && w.unlisted == nil
		if gone || err != nil && !passing {
			return
		}
		if found := list.Current(); found.Pending() {
			if othersWait := w.queue.Leave(link.ctx, found); othersWait {
				return
			}
		}
		w.queue.Cancel(link.ctx, waiting)
		select {
		case <-time.After(pause):
		case <-link.wake:
		case <-limit:
			return
		case <-link.ctx.Done():
			return
		}
	}
}

func endedEarly(log string) error {
	const ended = "the Slurm allocation ended before its agent answered"
	if log != "" {
		return fmt.Errorf("%s: %s", ended, log)
	}
	return errors.New(ended + ": it was cancelled, or the nodes do not share the agent's state folder")
}
