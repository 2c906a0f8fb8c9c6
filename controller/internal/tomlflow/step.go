package tomlflow

import (
	"context"
	"errors"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// step is one step of a workflow as it runs, or one item of an independent step.
type step struct {
	spec.Step
	flow *flow
	// path begins the call path of each of its jobs.
	path string
	// keepGoing says that later steps run even if this one fails.
	keepGoing bool
	// state is its record, which show stores.
	state   store.Step
	folders folders
	// inputs are the outputs of the steps before it.
	inputs *jobs.Inputs
	// driver does the work, and is known from the first attempt on.
	driver jobs.Driver
	// item is set if this is one item of an independent step.
	item *item
	// source is the change that from names.
	source *activity.Source
	// start is that change, or else where the shared worktree stood before the step.
	start *jobs.Change
	// baseline is nil unless the verifier has run before any work.
	baseline *baseline
	// last is the latest attempt that has been judged.
	last attempt
	// allowed is how many attempts may be made in all.
	allowed int
}

// execute returns the work that passed.
func (s *step) execute(ctx context.Context) ([]activity.Outcome, error) {
	s.start = s.flow.shared
	s.inputs = s.flow.produced.inputs()
	s.state.Status = jobs.Running
	if s.From != "" {
		s.show() // a merge may take a while
	}
	if err := s.takeSource(ctx); err != nil {
		return nil, err
	}
	if err := s.runBaseline(); err != nil {
		return nil, err
	}
	run := s.attempts
	if s.Independent {
		run = s.runItems
	}
	passed, err := run()
	if err != nil {
		return passed, err
	}
	return passed, s.deliverEdits(ctx, passed)
}

// attempts makes attempts until one passes, or no other is left or worth making.
func (s *step) attempts() ([]activity.Outcome, error) {
	s.allowed = 1 + s.MaxRetries
	for {
		if err := s.admit(len(s.items())); err != nil {
			return nil, s.withLastWords(err, s.last.work)
		}
		s.state.Attempts++
		s.show()
		work, err := s.work()
		if s.item != nil && len(work) > 0 {
			s.item.job = work[0].Job
		}
		if err != nil {
			return nil, s.withLastWords(err, work)
		}
		s.state.Weakened = s.weakened(work)
		now, err := s.judge(work)
		if err != nil {
			return nil, s.withLastWords(err, work)
		}
		s.state.Reason = now.Reason
		if now.Pass {
			return work, nil
		}
		if failure := s.giveUp(now); failure != nil {
			if renewed := s.renew(now); !renewed {
				return nil, s.withLastWords(failure, work)
			}
		}
		s.last = now
		s.logRetry()
	}
}

// show updates the step's record. An item has none of its own.
func (s *step) show() {
	if s.item == nil {
		s.flow.run.SetStep(s.state)
	}
}

// finish shows how the step ended. One that a stop cut short is closed with its run.
func (s *step) finish(err error) {
	failure, pause := new(stepFailure), new(activity.Pause)
	switch {
	case err == nil:
		s.state.Status = jobs.Completed
		if s.Verify != nil {
			s.state.Verification = api.Passed
		}
	case errors.As(err, &failure):
		s.state.Status, s.state.Error = jobs.Failed, failure.inFull()
		if s.Verify != nil || failure.Kind == kindVerification {
			s.state.Verification = api.NotPassed
		}
	case errors.As(err, &pause):
		s.state.Status, s.state.Error = jobs.Failed, pause.Message
		s.state.Paused = true
	default:
		return
	}
	s.show()
}

// items has one entry for each work job of an attempt.
func (s *step) items() []string {
	if s.Parallel {
		return s.FanOut
	}
	return []string{""}
}

// value is the step's fan_out value, if it has just one.
func (s *step) value() string {
	if len(s.FanOut) != 1 {
		return ""
	}
	return s.FanOut[0]
}

// work runs one attempt's work jobs.
func (s *step) work() ([]activity.Outcome, error) {
	var calls []activity.Call
	for i, item := range s.items() {
		call, err := s.workCall(i, item)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	if !s.AllowWrite || !s.flow.takesTurns() {
		return s.together(calls)
	}
	return s.inTurns(calls)
}

// inTurns runs write jobs one by one in the shared worktree, each on the commit of the one before.
func (s *step) inTurns(calls []activity.Call) ([]activity.Outcome, error) {
	if !s.Keep {
		s.flow.shared = s.start
	}
	var work []activity.Outcome
	for _, call := range calls {
		call.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeSharedTurn}
		if s.flow.shared != nil {
			call.Spec.Workspace.From = s.flow.shared.Commit
			// A turn that is taken again rewinds the worktree, so all later ones must be taken again, even
			// if it ends at the same commit. Its branch names its job, and so changes their hashes.
			call.Salt = s.flow.shared.Branch
		}
		outcomes, err := s.together([]activity.Call{call})
		if len(outcomes) == 1 && outcomes[0].Change != nil {
			s.flow.shared = outcomes[0].Change
		}
		if err != nil {
			return outcomes, err
		}
		work = append(work, outcomes...)
	}
	return work, nil
}

// summaries joins the jobs' summaries with one blank line between them.
func summaries(work []activity.Outcome) string {
	parts := make([]string, len(work))
	for i, outcome := range work {
		parts[i] = outcome.Summary
		if i < len(work)-1 {
			parts[i] = strings.TrimSuffix(parts[i], "\n")
		}
	}
	return strings.Join(parts, "\n\n")
}

// byModel reports whether a model or a coding agent does the step's work.
func (s *step) byModel() bool { return s.driver != jobs.DriverShell }
