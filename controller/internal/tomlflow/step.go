package tomlflow

import (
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
	// driver does the work, and is known from the first attempt on.
	driver jobs.Driver
	// start is where the shared worktree stood before the step.
	start *jobs.Change
	// baseline is nil unless the verifier has run before any work.
	baseline *baseline
	// last is the latest attempt, once it has been judged.
	last attempt
}

// execute makes attempts until one passes, or no other is left or worth making.
func (s *step) execute() (summary string, err error) {
	s.start, s.state.Status = s.flow.shared, jobs.Running
	if s.Verify != nil && s.Verify.Baseline {
		if err := s.runBaseline(); err != nil {
			return "", err
		}
	}
	for {
		if err := s.flow.admit(len(s.items())); err != nil {
			return "", s.withLastWords(err, s.last.work)
		}
		s.state.Attempts++
		s.flow.run.SetStep(s.state)
		if !s.Keep {
			s.flow.shared = s.start
		}
		work, err := s.work()
		if err != nil {
			return "", s.withLastWords(err, work)
		}
		s.state.Weakened = s.weakened(work)
		now, err := s.judge(work)
		if err != nil {
			return "", s.withLastWords(err, work)
		}
		s.state.Reason = now.Reason
		if now.Pass {
			if s.Verify != nil {
				s.state.Verification = api.Passed
			}
			return summaries(work), nil
		}
		if failure := s.giveUp(now); failure != nil {
			return "", s.withLastWords(failure, work)
		}
		s.last = now
		s.logRetry()
	}
}

// finish shows how the step ended. One that a stop cut short is closed with its run.
func (s *step) finish(err error) {
	failure, pause := new(stepFailure), new(activity.Pause)
	switch {
	case err == nil:
		s.state.Status = jobs.Completed
	case errors.As(err, &failure):
		s.state.Status, s.state.Error = jobs.Failed, failure.inFull()
		if s.Verify != nil || failure.Kind == kindVerification {
			s.state.Verification = api.NotPassed
		}
	case errors.As(err, &pause):
		s.state.Status, s.state.Error = jobs.Failed, pause.Message
	default:
		return
	}
	s.flow.run.SetStep(s.state)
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
	call, err := s.call(s.Provider, s.Model, s.Prompt, spec.Values{Item: item})
	if err != nil {
		return call, err
	}
	if s.Parallel {
		call.Label, call.Path = s.Name+": "+shorten(item), fmt.Sprintf("%s[%d]", call.Path, i)
	}
	call.Spec.System, call.Spec.Timeout = s.SystemPrompt, s.Timeout
	call.Asked.System, call.Asked.Timeout, call.Asked.After = s.SystemPrompt, s.Timeout, facts(s.last.verifiers)
	if s.MaxTurns > 0 {
		call.Spec.MaxTurns, call.Asked.MaxTurns, call.Spec.TurnsSetting = s.MaxTurns, s.MaxTurns, "the step's max_turns"
	}
	if s.AllowWrite {
		call.Spec.Workspace, call.Spec.Check = jobs.Workspace{Mode: jobs.ModeWorktree}, s.check()
	} else {
		call.Trusted = s.flow.Builtin && call.Choice.Driver == jobs.DriverShell
	}
	s.driver = call.Choice.Driver
	s.retell(&call)
	s.brief(&call, i)
	s.followUp(&call)
	return call, nil
}

// call is what a work job and a verifier have in common. It reads only.
func (s *step) call(provider, model string, prompt spec.Template, values spec.Values) (activity.Call, error) {
	run, attempt := s.flow.run, s.state.Attempts
	call := activity.Call{
		Path: fmt.Sprintf("%s#%d", s.path, attempt), Label: s.Name, Phase: s.state.Phase, Step: s.Name, Admitted: true,
	}
	if s.Verify != nil || s.RequireChange {
		call.Attempt = attempt
	}
	if s.flow.Nested != "" {
		call.TaskType = api.NestedWorkflowChild
	}
	call.Spec.Workspace = s.flow.readPlace()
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
	if err != nil {
		return call, failuref("template", "%v", err)
	}
	call.Choice, call.Spec.Prompt, call.Asked = chosen.Choice, text, activity.Asked{Prompt: text, Attempt: attempt}
	return call, nil
}

// together runs jobs side by side, and returns when all have ended. The first
// to fail cancels the others.
func (s *step) together(calls []activity.Call) ([]activity.Outcome, error) {
	type ending struct {
		index int
		activity.Outcome
		err error
	}
	var pending []activity.Pending
	var interrupted error
	endings := make(chan ending)
	for i, call := range calls {
		p, err := s.flow.run.Start(call)
		if err != nil {
			interrupted = err
			break
		}
		pending = append(pending, p)
		go func() {
			outcome, err := p.Wait()
			endings <- ending{i, outcome, err}
		}()
	}

	outcomes := make([]activity.Outcome, len(pending))
	var cause *activity.Outcome
	for range pending {
		e := <-endings
		outcomes[e.index] = e.Outcome
		switch {
		case e.err != nil:
			interrupted = e.err
		case e.Status == jobs.Completed:
		case cause == nil:
			for _, p := range pending {
				p.Cancel(fmt.Sprintf("cancelled because %q did not complete", e.Label))
			}
			fallthrough
		// A replay may see a cancelled sibling before the failure that caused it.
		case cause.Status == jobs.Cancelled && e.Status == jobs.Failed:
			cause = &e.Outcome
		}
	}
	switch {
	case interrupted != nil:
		return nil, interrupted
	case cause == nil:
		return outcomes, nil
	}
	failure := failuref(string(cause.Error.Code), "%s", cause.Error.Message)
	failure.Job = cause.Job
	if cause.Label != s.Name {
		failure.Message = cause.Label + ": " + failure.Message
	}
	return outcomes, failure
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
