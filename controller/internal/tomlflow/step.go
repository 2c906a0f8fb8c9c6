package tomlflow

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

type step struct {
	spec.Step
	flow      *flow
	path      string
	keepGoing bool
	state     store.Step
	folders   folders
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
	// last is the latest attempt, once it has been judged, and allowed the number of the last that may be made.
	last    attempt
	allowed int
}

// execute returns the work that passed.
func (s *step) execute(ctx context.Context) ([]activity.Outcome, error) {
	s.start, s.inputs, s.state.Status = s.flow.shared, s.flow.produced.inputs(), jobs.Running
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
	for s.allowed = 1 + s.MaxRetries; ; s.logRetry() {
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
		if failure := s.giveUp(now); failure != nil && !s.renew(now) {
			return nil, s.withLastWords(failure, work)
		}
		s.last = now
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

// headline is what later steps are told of a failure.
func (s *step) headline(failure *stepFailure) string {
	return fmt.Sprintf("step %q failed: %s", s.Name, failure.Message)
}

func (s *step) describe(failure *stepFailure) *api.Failure {
	described := *failure
	described.Message = s.headline(failure)
	// A script may put this in a prompt, which version 1 of the hash holds to its old words.
	if s.flow.Nested == "" || s.flow.run.Manifest().Replay != manifest.ReplaySpec {
		described.Message = described.inFull()
	}
	return &described.Failure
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

// title names the step or the item.
func (s *step) title() string {
	if s.item == nil {
		return s.Name
	}
	return s.Name + ": " + shorten(s.value())
}

// index ends the call path of a job for the ith of items.
func (s *step) index(i int) string {
	if s.item != nil {
		i = s.item.index
	}
	return fmt.Sprintf("[%d]", i)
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
	if !s.Keep {
		s.flow.shared = s.start
	}
	var work []activity.Outcome
	for _, call := range calls {
		call.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeSharedTurn}
		if s.flow.shared != nil {
			// A turn that is taken again rewinds the worktree, so the later ones
			// must follow, even from the same commit. Its branch names the job.
			call.Spec.Workspace.From, call.Salt = s.flow.shared.Commit, s.flow.shared.Branch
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

func (s *step) workCall(i int, item string) (activity.Call, error) {
	call, err := s.call(s.Provider, s.Model, s.Prompt, s.Env, spec.Values{Item: item})
	if err != nil {
		return call, err
	}
	if s.Parallel {
		call.Label, call.Path = s.Name+": "+shorten(item), call.Path+s.index(i)
	}
	call.Spec.System, call.Spec.Timeout = s.SystemPrompt, s.Timeout
	call.Asked.System, call.Asked.Timeout, call.Asked.After = s.SystemPrompt, s.Timeout, facts(s.last.verifiers)
	call.Spec.GPUs, call.Asked.GPUs = s.GPUs, s.GPUs
	if s.MaxTurns > 0 {
		call.Spec.MaxTurns, call.Asked.MaxTurns, call.Spec.TurnsSetting = s.MaxTurns, s.MaxTurns, "the step's max_turns"
	}
	if s.AllowWrite {
		call.Spec.Workspace, call.Spec.Check = jobs.Workspace{Mode: jobs.ModeWorktree}, s.check()
		call.MayLeaveConflicts = s.MaxRetries > 0
	} else {
		call.Trusted = s.flow.Builtin && call.Choice.Driver == jobs.DriverShell
	}
	call.Spec.Outputs = s.Outputs
	s.file(&call, s.folders.work, s.itemFolder(i))
	s.driver = call.Choice.Driver
	s.equip(&call)
	s.retell(&call)
	s.brief(&call, i)
	s.followUp(&call)
	return call, nil
}

// call is what a work job and a verifier have in common. It reads only.
func (s *step) call(provider, model string, prompt spec.Template, env *spec.Env, values spec.Values) (activity.Call, error) {
	run, attempt := s.flow.run, s.state.Attempts
	call := activity.Call{
		Path: fmt.Sprintf("%s#%d", s.path, attempt), Label: s.Name, Phase: s.state.Phase, Step: s.Name,
		Admitted: s.item == nil, From: s.source,
	}
	// The first work has no salt, so that a resume which makes the step independent keeps it.
	if s.item != nil && attempt > 1 {
		call.Salt = s.item.salt
	}
	if s.Verify != nil || s.RequireChange {
		call.Attempt = attempt
	}
	if s.flow.Nested != "" {
		call.TaskType = api.NestedWorkflowChild
	}
	call.Spec.Workspace, call.Spec.Inputs = s.flow.readPlace(), s.inputs
	call.Spec.Env.Set = []string{"PACKETFLOW_ATTEMPT=" + strconv.Itoa(attempt)}

	chosen, err := run.Choose(fmt.Sprintf("step %q %q", provider, model), func() (config.ScriptModel, error) {
		m := run.Manifest()
		choice, err := m.Settings.Step(provider, model, m.Model)
		return config.ScriptModel{Choice: choice}, err
	})
	if err != nil {
		return call, activity.Pausef("configuration", "step %q: %v", s.Name, err)
	}
	values.Inputs, values.Steps, values.Attempt = s.flow.Inputs, s.flow.bound, attempt
	text, err := prompt.Render(values)
	if err == nil {
		call.Spec.Env.Given, err = env.Render(values)
	}
	if err != nil {
		return call, failuref("template", "%v", err)
	}
	call.Choice, call.Spec.Prompt, call.Asked = chosen.Choice, text, activity.Asked{Prompt: text, Attempt: attempt}
	return call, nil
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

// shorten makes a label of a fan-out value, which may be a paragraph.
func shorten(item string) string {
	const most = 48
	line, rest, _ := strings.Cut(strings.TrimSpace(item), "\n")
	if runes := []rune(line); len(runes) > most {
		return strings.TrimSpace(string(runes[:most-1])) + "…"
	}
	if rest != "" {
		return strings.TrimRight(line, ".: ")
	}
	return line
}
