package tomlflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// scripted is a run whose jobs end at once. A command "exit N" exits so, and any other says its own text.
type scripted struct {
	settings *config.Config
	// hold, if set, is called before a job ends, and cached says which jobs are of an earlier epoch.
	hold   func(activity.Call)
	cached func(activity.Call) bool
	// stored has the status of the job that the run has at a call's path.
	stored map[string]jobs.Status
	// conflicts are those of every merge, and delivered the jobs of the run's change.
	conflicts []jobs.Conflict
	delivered []string

	mu       sync.Mutex
	calls    []activity.Call
	steps    map[string]store.Step
	verdicts map[string]api.Verification
}

func (s *scripted) HashesWording() bool             { return false }
func (s *scripted) Manifest() manifest.Manifest     { return manifest.Manifest{Settings: s.settings} }
func (s *scripted) CheckBudget() *activity.Pause    { return nil }
func (s *scripted) SetStep(step store.Step)         { s.steps[step.Name] = step }
func (s *scripted) Log(string)                      {}
func (s *scripted) Abstain(work []activity.Outcome) { s.Judge(work, api.NotPassed) }

func (s *scripted) Stored(call activity.Call) jobs.Status { return s.stored[call.Path] }

func (s *scripted) Choose(_ string, resolve func() (config.ScriptModel, error)) (config.ScriptModel, error) {
	return resolve()
}

func (s *scripted) Judge(outcomes []activity.Outcome, verdict api.Verification) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, outcome := range outcomes {
		s.verdicts[outcome.Job] = verdict
	}
}

func (s *scripted) Combine(from []activity.Outcome) (activity.Source, error) {
	source := activity.Source{Change: from[0].Change}
	for _, job := range from {
		source.Jobs = append(source.Jobs, job.Job)
	}
	if len(from) > 1 {
		source.Change, source.Conflicts = &jobs.Change{Commit: "merged", Stat: "files changed", Preview: "merged"}, s.conflicts
	}
	return source, nil
}

func (s *scripted) Deliver(source activity.Source) error {
	s.delivered = source.Jobs
	return source.Err()
}

func (s *scripted) Start(call activity.Call) (activity.Pending, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	result := jobs.Result{Status: jobs.Completed, Summary: call.Spec.Prompt, Commands: []jobs.Command{{Tail: "the tail"}}}
	text := strings.ReplaceAll(call.Spec.Prompt, "'", "")
	_, _ = fmt.Sscanf(text, "exit %d", &result.Commands[0].Exit)
	// Only a verifier's plain failure is a verdict.
	if exit := result.Commands[0].Exit; exit == 127 || (exit != 0 && call.Role != api.Verifier) {
		result = jobs.Failure(jobs.Errorf(jobs.CodeExit, "exit %d", exit))
	}
	if call.Spec.Workspace.Mode == jobs.ModeWorktree { // "edit N" makes its first change in attempt N
		result.Change = &jobs.Change{}
		if call.From != nil {
			result.Change = call.From.Change
		}
		var first int
		_, err := fmt.Sscanf(text, "edit %d", &first)
		if err == nil && max(call.Attempt, 1) >= first {
			result.Change = &jobs.Change{Commit: call.Path, Stat: "1 file changed", Preview: call.Path}
		}
	}
	outcome := activity.Outcome{Job: call.Path, Label: call.Label, Result: result, Cached: s.cached != nil && s.cached(call)}
	return pending{s, call, outcome}, nil
}

type pending struct {
	run     *scripted
	call    activity.Call
	outcome activity.Outcome
}

func (pending) Cancel(string) {}

func (p pending) Wait() (activity.Outcome, error) {
	if p.run.hold != nil {
		p.run.hold(p.call)
	}
	return p.outcome, nil
}

const header = "schema_version = 1\nname = \"w\"\n[[phases]]\nname = \"p\"\n"

func command(name, text string) string {
	return fmt.Sprintf("[[phases.steps]]\nname = %q\nprovider = \"shell\"\nmodel = \"sh\"\nprompt = %q\n", name, text)
}

func verifier(text string) string {
	const table = "[phases.steps.verify]\nprovider = \"shell\"\nmodel = \"sh\"\npass_contract = %q\nprompt = %q\n" +
		"[phases.steps.retry]\nmax = 1\n"
	return fmt.Sprintf(table, "packetcode-workflow-verdict-v1", text)
}

func play(t *testing.T, text string) (*scripted, string, error) {
	t.Helper()
	run := &scripted{}
	result, err := run.play(t, text)
	return run, result, err
}

func (s *scripted) play(t *testing.T, text string) (string, error) {
	t.Helper()
	workflow, err := spec.Parse("w.toml", []byte(header+text))
	if err != nil {
		t.Fatal(err)
	}
	s.settings, s.steps, s.verdicts = cmp.Or(s.settings, config.Defaults("")), map[string]store.Step{}, map[string]api.Verification{}
	result, err := New(s, workflow, Options{})(t.Context())
	return string(result), err
}

func TestOnlyAPlainPassPasses(t *testing.T) {
	for check, want := range map[string]struct {
		verdict api.Verification
		calls   int
	}{
		"exit 0":   {api.Passed, 2},
		"exit 1":   {api.NotPassed, 4},
		"exit 127": {api.NotPassed, 2}, // a check that cannot run is not worth a retry
	} {
		run, _, err := play(t, command("work", "make")+verifier(check))
		step := run.steps["work"]
		if step.Verification != want.verdict || run.verdicts["p/work#1"] != want.verdict || len(run.calls) != want.calls {
			t.Errorf("%s: %+v after %d calls, with the verdicts %v", check, step, len(run.calls), run.verdicts)
		}
		if (err == nil) != (want.verdict == api.Passed) {
			t.Errorf("%s: the run ended with %v", check, err)
		}
	}
}

func TestACallIsKnownByTheUsersTextAndTheResultsThatItBuildsOn(t *testing.T) {
	run, _, _ := play(t, command("work", "make")+verifier("exit 1"))
	verify, retry := run.calls[1], run.calls[2]
	if asked := verify.Asked; asked.Prompt != "exit 1" || !slices.Contains(asked.After, "make") || verify.Judges[0].Job != "p/work#1" {
		t.Errorf("the verifier is known by %+v, and judges %+v", asked, verify.Judges)
	}
	if asked := retry.Asked; asked.Prompt != "make" || asked.Attempt != 2 || !slices.Contains(asked.After, "the tail") {
		t.Errorf("the retry is known by %+v", asked)
	}
	feedback := retry.Spec.Env.Files[0].Text
	if !strings.Contains(feedback, "exited with 1") || slices.Contains(retry.Asked.After, feedback) {
		t.Errorf("the feedback %q must reach the job, and not its hash", feedback)
	}
}

func TestAFailedStepEndsTheRunUnlessItsPhaseGoesOn(t *testing.T) {
	steps := command("first", "exit 3") + command("second", "after")
	for phase, want := range map[string]jobs.Status{"": jobs.Queued, "continue_on_error = true\n": jobs.Completed} {
		run, _, err := play(t, phase+steps)
		if err == nil || !strings.Contains(err.Error(), `step "first" failed`) || run.steps["second"].Status != want {
			t.Errorf("%q: %v, with the steps %+v", phase, err, run.steps)
		}
	}
}

func TestRequireChangeNeedsNoVerifier(t *testing.T) {
	const keys = "allow_write = true\nrequire_change = true\nretry = { max = 1, keep = true }\n"
	run, _, err := play(t, command("work", "edit 2")+keys)
	if step := run.steps["work"]; err != nil || step.Verification != api.Unverified || run.calls[1].Continues != "p/work#1" {
		t.Errorf("%v, with the step %+v and the calls %+v", err, step, run.calls)
	}
	run, _, err = play(t, command("work", "edit 3")+keys)
	if step := run.steps["work"]; err == nil || step.Verification != api.NotPassed || !strings.Contains(step.Error, "no file") {
		t.Errorf("%v, with the step %+v", err, step)
	}
}

func TestRequireChangeHoldsEachCandidateAndSparesTheVerifier(t *testing.T) {
	const keys = "allow_write = true\nrequire_change = true\nmode = \"parallel\"\nfan_out = [\"1\", \"9\"]\n"
	run, _, err := play(t, command("work", "edit {{.item}}")+keys+verifier("exit 0"))
	if err == nil || !strings.HasSuffix(err.Error(), "did not pass: work: 9: it changed no file") || len(run.calls) != 4 {
		t.Errorf("%v, after %d calls", err, len(run.calls))
	}
}

// Version 1 of the replay hash covers these words.
func TestFeedbackWithoutTheLaterKeysIsAsInTheFirstRelease(t *testing.T) {
	s := &step{driver: jobs.DriverModel, state: store.Step{Attempts: 2}, last: attempt{Verdict: spec.Verdict{Reason: "why"}}}
	s.AllowWrite = true
	call := activity.Call{Spec: jobs.Spec{Prompt: "task"}}
	s.brief(&call, 0)
	const want = "task\n\n# Feedback on attempt 1\n\nAn earlier attempt at this task did not pass its check. " +
		"None of its edits are in your files, so make the whole change.\n\nThe reason:\n\n```\nwhy\n```\n\n"
	if call.Spec.Prompt != want || call.Spec.Env.Files != nil {
		t.Errorf("the retry is %+v", call.Spec)
	}
}
