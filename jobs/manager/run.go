// Package manager takes jobs from queued to terminal: it bounds how many run
// at once, records each intent before it spawns, follows events, relays
// answers, and drains a cancelled job until its computer confirms the end.
package manager

import (
	"context"
	"errors"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

// Ledger is the durable record of one job. An intent, an answer and a result
// would survive a crash once their method returns, as would all before them.
type Ledger interface {
	// Intend records that the job is about to be spawned in a store. An
	// error means that it is not spawned.
	Intend(store string) error
	// Record stores the next events, which may take a moment longer.
	Record(events []jobs.Event) error
	// Answer settles the question of event seq. Asked again, it gives the
	// same answer.
	Answer(ctx context.Context, seq uint64, question jobs.Question) jobs.Answer
}

// Job is a job to start or to re-attach to.
type Job struct {
	Host   jobs.Host
	Ledger Ledger
	// Follow has no Store until the intent is recorded.
	Follow jobs.Follow
	// Open are the stored question events that have no answer yet.
	Open []jobs.Event
	// Stop ends when the job is to be cancelled.
	Stop context.Context
}

// maxOpen bounds the work that one job can make the controller do at once.
const maxOpen = 256

// Run waits for the slot, sees the job to its end, and frees the slot. An
// error means that no result was recorded. If ctx has ended, the job is left
// as it is; after any other error it may still have to be cancelled.
func (s *Slot) Run(ctx context.Context, job Job) error {
	defer s.Release()
	if job.Follow.Store == "" {
		store, err := s.intend(job)
		if err != nil {
			return err
		}
		job.Follow.Store = store
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	following, done := context.WithCancel(ctx)
	defer done()
	// Answers cost money, so they end with the stop, before it is confirmed.
	answering, stopAnswering := context.WithCancel(following)
	defer stopAnswering()

	cancel := func() {
		stopAnswering()
		// Stop also ends with ctx, and a controller that exits cancels nothing.
		if ctx.Err() == nil {
			_ = job.Host.Cancel(following, job.Follow.Job)
		}
	}
	if job.Stop.Err() != nil {
		cancel() // first, so that following cannot start it
	} else {
		helpers.Go(func() {
			select {
			case <-job.Stop.Done():
				cancel()
			case <-following.Done():
			}
		})
	}

	open := map[uint64]context.CancelFunc{} // withdraws each question that is being answered
	ended := false
	track := func(events []jobs.Event) error {
		for _, e := range events {
			switch {
			case e.Question != nil:
				if len(open) == maxOpen {
					return errors.New("protocol error: too many open questions")
				}
				asking, withdraw := context.WithCancel(answering)
				open[e.Seq] = withdraw
				helpers.Go(func() { job.answer(asking, e) })
			case open[e.Answered] != nil:
				open[e.Answered]()
				delete(open, e.Answered)
			case e.Kind == jobs.EventWaiting || e.Kind == jobs.EventStarted:
				s.report(e.Waits())
			case e.Result != nil:
				ended = true
			}
		}
		return nil
	}
	if err := track(job.Open); err != nil {
		return err
	}
	err := job.Host.Follow(following, job.Follow, func(events []jobs.Event) error {
		if err := job.Ledger.Record(events); err != nil {
			return err
		}
		return track(events)
	})
	switch {
	case ended:
		return nil
	case err == nil:
		return jobs.Errorf(jobs.CodeLost, "the job's journal ended without a result")
	}
	return err
}

func (s *Slot) intend(job Job) (store string, err error) {
	select {
	case <-s.granted:
	case <-job.Stop.Done():
	}
	if job.Stop.Err() != nil {
		return "", context.Cause(job.Stop)
	}
	hello, err := job.Host.Hello(job.Stop)
	switch {
	case job.Stop.Err() != nil:
		return "", context.Cause(job.Stop)
	case err != nil:
		return "", err
	case hello.Store == "":
		return "", errors.New("protocol error: the agent named no store")
	}
	return hello.Store, job.Ledger.Intend(hello.Store)
}

func (job Job) answer(ctx context.Context, question jobs.Event) {
	answer := job.Ledger.Answer(ctx, question.Seq, *question.Question)
	if ctx.Err() == nil {
		answer.Question = question.Seq
		// The link retries until ctx ends. Any other failure shows in Follow.
		_ = job.Host.Answer(ctx, job.Follow.Job, answer)
	}
}
