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

// The parts of a long output that a verdict quotes, which fit in maxReason together.
const (
	maxListed  = 30
	maxList    = 3 << 10
	maxExcerpt = 9 << 10
	maxEnd     = 1 << 10
)

// For results that the first release stored, which have no findings, and steps that use
// none of the later keys, every word here must stay: version 1 of the hash covers it.

// digest is a failed check's output, or if that is long, what matters of it with each cut marked.
func digest(command jobs.Command, found *jobs.Findings) string {
	if found == nil || found.Log == "" {
		return command.Tail
	}
	var parts []string
	room := maxEnd
	if len(found.Failed) > 0 {
		parts = append(parts, "What failed:\n"+listFailed(found, maxListed))
	}
	if found.Excerpt != "" {
		parts = append(parts, "From its output:\n"+jobs.Clip(strings.TrimRight(found.Excerpt, "\n"), maxExcerpt))
	} else {
		parts = append(parts, "The start of its output:\n"+strings.ToValidUTF8(found.Log[:min(len(found.Log), maxEnd)], ""))
		room = len(command.Tail)
	}
	end := strings.ToValidUTF8(found.Log[max(len(found.Log)-room, 0):], "")
	if _, whole, _ := strings.Cut(end, "\n"); strings.TrimSpace(whole) != "" {
		end = whole
	}
	return paragraphs(append(parts, "[... the rest is left out, up to its end ...]\n"+end)...)
}

// listFailed names the first of the failed tests, one on a line.
func listFailed(found *jobs.Findings, most int) string {
	list := "  " + strings.Join(found.Failed[:min(len(found.Failed), most)], "\n  ")
	switch {
	case found.More:
		list += "\n  and many more"
	case len(found.Failed) > most:
		list += fmt.Sprintf("\n  and %d more", len(found.Failed)-most)
	}
	return jobs.Clip(list, maxList)
}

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

// check is the command that will judge the step's work, as far as that is known before it.
func (s *step) check() string {
	if s.Verify == nil || s.Verify.Provider != string(jobs.DriverShell) {
		return ""
	}
	// A template that cannot be filled in fails the step when its verifier starts.
	command, _ := s.Verify.Prompt.Render(spec.Values{Inputs: s.flow.Inputs, Steps: s.flow.bound, Item: s.value(), Attempt: s.state.Attempts})
	command = jobs.Clip(command, maxCommand)
	if s.baseline != nil {
		command += "\n" + s.baseline.command
	}
	return command
}
