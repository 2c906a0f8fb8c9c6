package tomlflow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

const (
	// kindBaseline is the failure of a step whose check cannot run.
	kindBaseline = "baseline"
	// maxCommand bounds a check's command, where a job is told of it.
	maxCommand = 16 << 10
	// disclaimer is the last line of a worker that holds the old failures to be no part of its task.
	disclaimer = "THE REMAINING FAILURES ARE UNRELATED"
)

// baseline is what a step's check showed before any work.
type baseline struct {
	spec.Verdict
	result jobs.Result
	// command is the check as a worker would type it.
	command string
}

// runBaseline runs the verifier on the files that the step starts from, if the step asks for that.
// The items of an independent step share one baseline, unless each has another command.
func (s *step) runBaseline() error {
	run, v := s.flow.run, s.Verify
	switch {
	case v == nil || !v.Baseline || s.baseline != nil:
		return nil
	case v.UsesItem && len(s.FanOut) > 1:
		return nil // each item runs its own
	case s.conflicted():
		if s.item == nil {
			run.Log(s.Name + ": the check is not run before the work, since the files have conflicts")
		}
		return nil
	}
	call, err := s.checkCall("baseline of ", "/baseline", "")
	if err != nil {
		return err
	}
	s.placeCheckOutputs(&call, s.folders.baseline)
	call.Spec.Trial = &jobs.Trial{Base: true, MayLackFile: true}
	call.Spec.Env.Files = []jobs.EnvFile{{Var: evidenceVar}}
	call.Salt += run.Manifest().Run // another run has another base, so --reuse must not take this
	if s.AllowWrite {
		call.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeCopy, From: call.Spec.Workspace.From}
		s.startAtLastPass(&call.Spec.Workspace)
	}
	if err := s.admit(1); err != nil {
		return err
	}
	s.show()
	outcomes, err := s.together([]activity.Call{call})
	if failure, ok := errors.AsType[*stepFailure](err); ok && len(outcomes) > 0 && outcomes[0].Status == jobs.Failed {
		return s.cannotRun(failure, outcomes[0])
	}
	if err != nil {
		return err
	}
	result := outcomes[0].Result
	s.baseline = &baseline{
		Verdict: readVerdict(jobs.DriverShell, result), result: result,
		command: jobs.Clip(cmp.Or(announced(result.Summary), strings.TrimSpace(call.Spec.Prompt)), maxCommand),
	}
	run.Judge(outcomes, verification(s.baseline.Verdict))
	if outcomes[0].Cached {
		return nil // the user was told before the resume, and may have mended it since
	}
	if news := s.baseline.news(); news != "" {
		run.Log(s.title() + ": " + news)
	}
	if note := s.obstacles(outcomes...); note != "" {
		run.Log(note)
	}
	return nil
}

// announced is the command that a script says it runs, in the lines after "$ " that begin its output.
func announced(stdout string) string {
	var command strings.Builder
	for line := range strings.Lines(stdout) {
		text, ok := strings.CutPrefix(line, "$ ")
		if !ok {
			break
		}
		command.WriteString(text)
	}
	return strings.TrimSpace(command.String())
}

// cannotRun words the failure of a baseline's job.
func (s *step) cannotRun(failure *stepFailure, job activity.Outcome) *stepFailure {
	if len(job.Commands) == 0 {
		return failure // the job did not get as far as the check
	}
	failure.Kind, failure.Message = kindBaseline, "its check cannot run, so no work was started: "+job.Error.Message
	if again := s.resumeWithCheck(); again != "" {
		failure.note("To go on with another command in place of COMMAND:\n  " + again)
	}
	failure.note("A resume sees what you have installed on the computer since. After an edit of the project, resume with --sync.")
	return failure
}

// resumeWithCheck is the command that gives the run another check, if an input names that.
func (s *step) resumeWithCheck() string {
	if s.flow.Nested != "" || !plainName().MatchString(s.Verify.Input) {
		return ""
	}
	return fmt.Sprintf("packetflow workflows resume %s %s='COMMAND'", s.flow.run.Manifest().Run, s.Verify.Input)
}

var plainName = lazy.Regexp(`^\w[\w-]*$`)

// waysOn tells the user what to do with work that fails only as the base did.
func (s *step) waysOn(now attempt) string {
	var ways []string
	if candidates := s.candidates(now.work); s.AllowWrite && len(candidates) == 1 {
		apply := fmt.Sprintf("packetflow workflows apply %s --job %s", s.flow.run.Manifest().Run, candidates[0].Job)
		ways = append(ways, "If those failures are no part of the task, take the change as it is:\n  "+apply)
	}
	if again := s.resumeWithCheck(); again != "" {
		ways = append(ways, "To judge the same work by a narrower COMMAND:\n  "+again)
	}
	return strings.Join(ways, "\n")
}

func (b *baseline) missing() string {
	if b.result.Findings == nil {
		return ""
	}
	return b.result.Findings.Missing
}

// news is what the user is told. It is empty for a check that passes.
func (b *baseline) news() string {
	switch found := b.result.Findings; {
	case b.Pass:
		return ""
	case b.missing() != "":
		return "the check needs " + b.missing() + ", which is not there yet, so the worker has to supply it"
	case found != nil && len(found.Failed) > 0:
		return "the check already fails before any change:\n" + listFailed(found, 10)
	}
	return "the check already fails before any change: " + jobs.Clip(b.Reason, 1<<10)
}

// briefing is what a model is told, after its task.
func (b *baseline) briefing(writes bool) string {
	if b == nil {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n\n# The check\n\n")
	section(&text, "Your work will be judged by this command", b.command, maxCommand)
	if writes {
		text.WriteString("It runs in a fresh copy of your files, so the paths in its output name that copy.\n\n")
	}
	switch {
	case b.Pass:
		text.WriteString("It passes before any change.\n")
	case b.missing() != "":
		fmt.Fprintf(&text, "It cannot run yet, because it needs %s, which is not there.\n", b.missing())
	default:
		section(&text, "It already fails before any change", b.Reason, maxReason)
		text.WriteString(onOldFailures)
	}
	return text.String()
}

// onOldFailures asks the one party that can tell whether an old failure belongs to the
// task. Its answer can only end the attempts early, and never makes a pass.
const onOldFailures = "Mend the failures that belong to your task, and leave the others as they are. " +
	"If your task is done and only such others remain, name them, and make `" + disclaimer + "` the last line of your reply.\n"

// ownsFailures is false for a worker that has ended with the disclaimer.
func ownsFailures(job activity.Outcome) bool {
	return !strings.HasSuffix(strings.TrimRight(job.Summary, " \t\r\n.*_`"), disclaimer)
}

// explains reports whether all that failed an attempt had failed before any work.
func (b *baseline) explains(a attempt) bool {
	if b == nil || b.Pass || b.missing() != "" || len(a.verifiers) == 0 {
		return false
	}
	return !slices.ContainsFunc(a.verifiers, func(v activity.Outcome) bool { return v.Findings != nil && !failsWithin(v.Result, b.result) })
}

// incidental is what differs between two runs of one failure: folders, times and addresses.
var incidental = lazy.Regexp(`/\S*/|\d[\d.]* ?m?s\b|0x[0-9a-f]+`)

// failsWithin reports whether a check failed in nothing but what another run of
// it failed in. Where the output names no test, it must be the same.
func failsWithin(result, other jobs.Result) bool {
	own, theirs := result.Findings, other.Findings
	switch {
	case own == nil || theirs == nil || own.More:
		return false
	case len(own.Failed) > 0:
		return !slices.ContainsFunc(own.Failed, func(name string) bool { return !slices.Contains(theirs.Failed, name) })
	}
	essence := func(r jobs.Result) string {
		command := r.Commands[len(r.Commands)-1]
		return fmt.Sprint(command.Exit, incidental().ReplaceAllString(cmp.Or(r.Findings.Log, command.Tail), ""))
	}
	return essence(result) == essence(other)
}
