package tomlflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

const (
	// kindVerification is the failure of a step whose work did not pass.
	kindVerification = "verification"
	// wholePreview is a size below which no computer has cut a change's preview.
	wholePreview = 32 << 10
)

// attempt is one round of work, and the verdict on it.
type attempt struct {
	spec.Verdict
	work, verifiers []activity.Outcome
	// idle says that it failed for want of a change, and no verifier was asked.
	idle bool
}

// judge gives the verdict on some work. A step with nothing to judge it by passes.
func (s *step) judge(work []activity.Outcome) (attempt, error) {
	if reason := unresolved(work); reason != "" {
		s.flow.run.Judge(work, api.NotPassed)
		return attempt{Verdict: spec.Verdict{Reason: reason}, work: work}, nil
	}
	if reason := s.unchanged(work); reason != "" {
		s.flow.run.Judge(work, api.NotPassed)
		return attempt{Verdict: spec.Verdict{Reason: reason}, work: work, idle: true}, nil
	}
	if s.Verify == nil {
		return attempt{Verdict: spec.Verdict{Pass: true}, work: work}, nil
	}
	return s.verify(work)
}

// unresolved names the conflicts that some work was given and has left, if any.
func unresolved(work []activity.Outcome) string {
	var reasons []string
	for _, job := range work {
		if left := job.Unresolved(); left != nil && !slices.Contains(reasons, left.Message) {
			reasons = append(reasons, left.Message)
		}
	}
	return jobs.Clip(strings.Join(reasons, "\n"), maxReason)
}

// candidates are the jobs whose changes are an attempt's result. In the shared
// worktree the last one holds all.
func (s *step) candidates(work []activity.Outcome) []activity.Outcome {
	if s.flow.takesTurns() && len(work) > 0 {
		return work[len(work)-1:]
	}
	return work
}

// unchanged is the reason why some work does not meet require_change, if it does not.
func (s *step) unchanged(work []activity.Outcome) string {
	if !s.RequireChange {
		return ""
	}
	var reasons []string
	candidates := s.candidates(work)
	for _, job := range candidates {
		if !sameFiles(job.Change, s.before()) {
			continue
		}
		reason := "it changed no file"
		if job.Change != nil && job.Change.LeftOut != "" {
			reason += " that git tracks, only " + job.Change.LeftOut
		}
		if len(candidates) > 1 {
			reason = job.Label + ": " + reason
		}
		reasons = append(reasons, reason)
	}
	return jobs.Clip(strings.Join(reasons, "\n"), maxReason)
}

// sameFiles reports whether two changes leave the same files. Nil is the run's base.
// Their commits may differ, where one edit has undone another.
func sameFiles(a, b *jobs.Change) bool {
	if a == nil || b == nil {
		return (a == nil || a.Stat == "") && (b == nil || b.Stat == "")
	}
	return a.Commit == b.Commit || a.Preview == b.Preview && len(a.Preview) < wholePreview
}

// weakened names the files in which this step's own work weakens tests.
func (s *step) weakened(work []activity.Outcome) string {
	var found []string
	for _, job := range s.candidates(work) {
		if job.Change == nil || job.Change.Weakened == "" || s.start != nil && s.start.Weakened == job.Change.Weakened {
			continue
		}
		if !slices.Contains(found, job.Change.Weakened) {
			found = append(found, job.Change.Weakened)
		}
	}
	return jobs.Clip(strings.Join(found, ", "), maxReason)
}

// giveUp is the step's failure, unless another attempt is both allowed and worth its price.
func (s *step) giveUp(now attempt) *stepFailure {
	asBefore := s.baseline.explains(now)
	var early string
	switch {
	case s.state.Attempts >= s.allowed:
	case s.blocked(now):
		early = "It is not tried again, since the check keeps missing a file that no attempt can supply."
	case asBefore && s.byModel() && !slices.ContainsFunc(now.work, ownsFailures):
		early = "It is not tried again, since the worker holds those failures to be no part of the task."
	case s.Keep && s.byModel() && s.AllowWrite && now.repeats(s.last):
		early = "It is not tried again, since the worker was told of this and changed nothing more."
	default:
		return nil
	}
	verdict := "did not pass"
	if asBefore {
		verdict = "did not pass, though it fails only as it did before any change"
	}
	failure := failuref(kindVerification, "attempt %d of %d %s: %s", s.state.Attempts, s.allowed, verdict, now.Reason)
	failure.note(early)
	failure.note(s.obstacles(now.verifiers...))
	if asBefore {
		failure.note(s.waysOn(now))
	}
	return failure
}

// repeats reports whether an attempt has the files of the one before, and fails in the same way.
// Outputs may differ in bytes that their list does not show, so work that has any never does.
func (a attempt) repeats(before attempt) bool {
	sameWork := slices.EqualFunc(a.work, before.work, func(x, y activity.Outcome) bool {
		return sameFiles(x.Change, y.Change) && x.Outputs == nil && y.Outputs == nil
	})
	return sameWork && slices.EqualFunc(a.verifiers, before.verifiers, func(x, y activity.Outcome) bool {
		return failsWithin(x.Result, y.Result) && failsWithin(y.Result, x.Result)
	})
}

// logRetry says why the step goes on.
func (s *step) logRetry() {
	if checks := s.last.verifiers; len(checks) > 0 && checks[0].Cached {
		s.flow.run.Log(fmt.Sprintf("%s: attempt %d was made earlier, and did not pass", s.title(), s.state.Attempts))
		return
	}
	line := fmt.Sprintf("%s: attempt %d did not pass, so it is tried again: %s", s.title(), s.state.Attempts, s.last.Reason)
	if words := s.lastWords(s.last.work); s.last.idle && words != "" {
		line += "\n" + words
	}
	s.flow.run.Log(line)
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
