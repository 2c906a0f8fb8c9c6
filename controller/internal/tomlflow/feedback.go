package tomlflow

import (
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// The variables that name files for a job.
const (
	evidenceVar = "PACKETFLOW_EVIDENCE_FILE"
	feedbackVar = "PACKETFLOW_FEEDBACK_FILE"
	logVar      = "PACKETFLOW_CHECK_LOG"
)

// Version 1 of the replay hash covers the text that this file writes. So a step that uses only what
// the first release had (no keep, baseline or require_change) must be told the very same words.

// brief tells work job i what its check has shown so far, and with keep has it
// go on from the same job of the last attempt.
func (s *step) brief(call *activity.Call, i int) {
	isRetry := s.state.Attempts > 1
	if isRetry && s.Keep {
		call.Continues = s.last.work[i].Job
		// The verdict is left out, so that a resume with another check judges this work and does not repeat it.
		call.Asked.After = facts(s.last.work[i : i+1])
	}
	if isRetry && !s.byModel() {
		call.Spec.Env.Files = []jobs.EnvFile{{Var: feedbackVar, Text: s.last.Reason}}
	}
	var onLog string
	if log := s.latestLog(i); log != "" {
		call.Spec.Env.Files = append(call.Spec.Env.Files, jobs.EnvFile{Var: logVar, Text: log})
		onLog = "\nThe whole output of the check's last run is in $" + logVar + "."
	}
	if !s.byModel() {
		return
	}
	task := call.Spec.Prompt + s.baseline.briefing(s.AllowWrite)
	switch {
	case !isRetry:
		call.Spec.Prompt = task + onLog
	case s.Keep:
		call.Spec.Prompt = s.feedback("Your work did not pass.") + onLog
		call.Anew = task + "\n\n" + s.feedback("An earlier attempt at this task did not pass.") + onLog
	default:
		call.Spec.Prompt = task + "\n\n" + s.feedback("An earlier attempt at this task did not pass its check.") + onLog
	}
}

// latestLog is the output of the last check that bears on work job i, if a verdict could not quote all of it.
func (s *step) latestLog(i int) string {
	var found *jobs.Findings
	switch verifiers := s.last.verifiers; {
	case len(verifiers) > 0:
		found = verifiers[min(i, len(verifiers)-1)].Findings
	case s.baseline != nil:
		found = s.baseline.result.Findings
	}
	if found == nil {
		return ""
	}
	return found.Log
}

// feedback tells a model why the last attempt failed.
func (s *step) feedback(opening string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Feedback on attempt %d\n\n%s", s.state.Attempts-1, opening)
	switch {
	case !s.AllowWrite:
	case !s.Keep:
		b.WriteString(" None of its edits are in your files, so make the whole change.")
	case !s.last.idle:
		b.WriteString(" Its edits are still in your files, so go on from them.")
	}
	b.WriteString("\n\n")
	section(&b, "The reason", s.last.Reason, maxReason)
	if s.last.idle {
		b.WriteString("A reply with no tool call ends your work, so make the change before you report. " +
			"If it cannot be made, or is not needed, give the whole reason: your last reply is what the user reads.\n")
	} else if s.Keep {
		b.WriteString("When you are done, sum up all of the work, the earlier part too: only your last reply is passed on.\n")
	}
	if s.baseline.explains(s.last) {
		b.WriteString("\nAll of this failed before any change too. " + onOldFailures)
	}
	return b.String()
}

// checkCommand is the command that will judge the step's work, as far as that is known before the work is done.
func (s *step) checkCommand() string {
	if s.Verify == nil || s.Verify.Provider != string(jobs.DriverShell) {
		return ""
	}
	values := spec.Values{Inputs: s.flow.Inputs, Steps: s.flow.bound, Item: s.value(), Attempt: s.state.Attempts}
	// A template that cannot be filled in fails the step when its verifier starts.
	command, _ := s.Verify.Prompt.Render(values)
	command = jobs.Clip(command, maxCommand)
	if s.baseline != nil {
		command += "\n" + s.baseline.command
	}
	return command
}
