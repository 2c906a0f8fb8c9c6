package workflowtool

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// runInput is the arguments of the tools that take a run.
type runInput struct {
	RunID string
	// TimeoutSeconds is whole, but JSON may spell that 60.0.
	TimeoutSeconds float64
}

// follow does the work of show_run, wait_run or stop_run, and reports the run as that leaves it.
func (k Kit) follow(ctx context.Context, name string, in runInput) (report, error) {
	if in.TimeoutSeconds < 0 || in.TimeoutSeconds > LongestWait.Seconds() {
		return report{}, jobs.Errorf(jobs.CodeInvalid, "timeoutSeconds must be from 1 to %.0f", LongestWait.Seconds())
	}
	run, err := find(ctx, k.Runs, k.Computer, in.RunID)
	if err != nil {
		return report{}, err
	}
	switch name {
	case NameWait:
		run, err = k.wait(ctx, run, cmp.Or(time.Duration(in.TimeoutSeconds)*time.Second, k.usualWait()))
	case NameStop:
		run, err = k.stop(ctx, run)
	}
	if err == nil && run.Status != api.Running && k.Ended != nil {
		k.Ended(run.ID)
	}
	return newReport(run, time.Now()), err
}

func (k Kit) usualWait() time.Duration { return cmp.Or(k.Wait, LongestWait) }

// wait returns the run once it has ended, or as it is when the time is up.
func (k Kit) wait(ctx context.Context, run api.Run, limit time.Duration) (api.Run, error) {
	if run.Status != api.Running && !run.Seen.IsZero() {
		return run, nil // a watch would only ask its computer again
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	watched, err := k.Runs.Watch(waiting, api.RunRef{Run: run.ID}, k.progress())
	if watched.ID != "" {
		run = watched
	}
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return run, nil
	}
	return run, err
}

// progress tells Progress of each rise in the number of agents that have ended.
func (k Kit) progress() func(api.Run) {
	if k.Progress == nil {
		return nil
	}
	reported := -1
	return func(run api.Run) {
		agents := run.Stats.Agents
		if ended := agents.Total - agents.Queued - agents.Running; ended > reported {
			reported = ended
			k.Progress(ended, agents.Total)
		}
	}
}

func (k Kit) stop(ctx context.Context, run api.Run) (api.Run, error) {
	stopped, err := k.Runs.Stop(ctx, api.Stop{RunRef: api.RunRef{Run: run.ID}})
	if len(stopped) > 0 {
		run = stopped[0]
	}
	return run, err
}
