package scriptflow

import (
	"cmp"
	"context"
	"errors"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/jobs"
)

// startsAt is the work that a call's from names. It is nil for the run's base.
func (s *script) startsAt(r request) ([]activity.Outcome, error) {
	if r.from == nil {
		return nil, nil
	}
	return s.changesOf("from", r.from, true)
}

// newCall is what the activities of agent() and verify() have in common.
func (s *script) newCall(call runner.Call, r request) activity.Call {
	planned := activity.Call{
		Path: s.path(call.Path), Label: cmp.Or(jobs.Clip(r.label, 200), firstWords(r.prompt)), Phase: s.title(cmp.Or(r.phase, call.Phase)),
	}
	if s.outer != nil {
		planned.TaskType = api.NestedWorkflowChild
	}
	planned.Spec.Timeout, planned.Asked.Timeout = r.timeout(), r.timeout()
	planned.Spec.GPUs, planned.Asked.GPUs = r.gpus, r.gpus
	planned.Spec.Env.Given = r.variables()
	return planned
}

// start starts a call's job at the work of the jobs in from, or if there are none at the run's base.
// The function that it returns waits for the job. Errors that must end the script are marked as fatal.
func (s *script) start(ctx context.Context, call *activity.Call, from []activity.Outcome) (func() (activity.Outcome, error), error) {
	call.Spec.Inputs = inputsOf(from)
	from = withChanges(from)
	begin := func() (activity.Pending, error) {
		if from != nil {
			source, err := s.combine(ctx, from)
			if err != nil {
				return nil, err
			}
			call.From = &source
		}
		pending, err := s.run.Start(*call)
		return pending, runner.Fatal(err)
	}
	// The job starts now, so that jobs queue in the script's order. But a merge takes a trip to the
	// computer, which must not hold up the script, so a job that needs one starts when it is waited for.
	if len(from) <= 1 {
		pending, err := begin()
		if err != nil {
			return nil, err
		}
		begin = func() (activity.Pending, error) { return pending, nil }
	}
	return func() (activity.Outcome, error) {
		pending, err := begin()
		if err != nil {
			return activity.Outcome{}, err
		}
		outcome, err := pending.Wait()
		if err == nil {
			err = context.Cause(ctx)
		}
		return outcome, runner.Fatal(err)
	}, nil
}

// combine merges some jobs' work. An error that ends the run is marked as fatal.
func (f *flow) combine(ctx context.Context, work []activity.Outcome) (_ activity.Source, err error) {
	defer func() {
		if ctx.Err() != nil {
			err = runner.Fatal(context.Cause(ctx))
		} else if errors.As(err, new(*activity.Pause)) {
			err = runner.Fatal(err)
		}
	}()
	defer activity.Contain(&err)
	return f.run.Combine(work)
}
