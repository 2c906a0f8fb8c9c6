package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// PassedWriters are the jobs with a change that --all-passed takes.
func PassedWriters(run api.Run) []api.Job {
	return slices.DeleteFunc(slices.Clone(run.Jobs), func(job api.Job) bool {
		doubted := job.Verification == api.NotPassed || job.Verification == api.Pending
		return job.Role != api.Work || job.Status != jobs.Completed || job.DiffStat == "" || doubted
	})
}

// NeedsSelection reports whether a run has several changes and none of its own,
// so that diff and apply must be told which to take.
func NeedsSelection(run api.Run) bool {
	continued := map[string]bool{}
	for _, job := range run.Jobs {
		continued[job.Continues] = continued[job.Continues] || job.Status == jobs.Completed
	}
	passed, completed := 0, 0
	for _, job := range run.Jobs {
		if job.Role != api.Work || job.Branch == "" || job.Status != jobs.Completed {
			continue
		}
		if job.Verification == api.Passed {
			passed++
		}
		if !continued[job.ID] {
			completed++
		}
	}
	return run.Change == nil && (passed > 1 || passed == 0 && completed > 1)
}

// MayConflict is false if the diffstats of some jobs show that no two changed the same file.
func MayConflict(writers []api.Job) bool {
	seen := map[string]bool{}
	for _, job := range writers {
		for line := range strings.Lines(job.DiffStat) {
			name, _, isFile := strings.Cut(line, " | ")
			name = strings.TrimSpace(name)
			// A rename hides a name, and so do the dots of a path or a list that is cut.
			if seen[name] || strings.Contains(name, " => ") || strings.HasPrefix(name, "...") {
				return len(writers) > 1
			}
			seen[name] = isFile
		}
	}
	return false
}

// Verdict is the one word for how a job stands: its verifier's if that has spoken, and else its status.
func Verdict(status jobs.Status, verification api.Verification) string {
	switch {
	case status != jobs.Completed:
		return Line(string(status))
	case verification == api.NotPassed:
		return "rejected"
	case verification == api.Pending:
		return "being checked"
	case verification == api.Passed:
		return "passed"
	}
	return "unverified"
}

// DiffStat lists what each job changed, and then what the change does as a whole.
func (s Style) DiffStat(stat api.DiffStat) string {
	var text string
	for _, job := range stat.Jobs {
		status := JobStatus(api.Job{Status: job.Status, Paused: job.Paused})
		glyph := Flagged(s, job.Verification, job.Weakened)
		if status != jobs.Completed {
			glyph = Glyph(s, status)
		}
		weakened := s.Warn(when(job.Weakened != "", "tests weakened"))
		verdict := Verdict(status, job.Verification)
		attempt := when(job.Attempt > 1, fmt.Sprintf("attempt %d", job.Attempt))
		text += glyph + " " + s.Join(s.Bold(Line(job.Label)), s.Accent(Line(job.ID)), verdict, attempt, weakened) + "\n"
		switch {
		case job.Stat != "":
			text += Indent(Clean(job.Stat), "  ")
		case job.Status == jobs.Lost:
			text += s.Faint("   its files are in no commit yet: --job "+Line(job.ID)+" shows them") + "\n"
		default:
			text += s.Faint("   no change") + "\n"
		}
	}
	change := stat.Change
	if change == nil || len(stat.Jobs) == 1 && stat.Jobs[0].Stat == change.Stat {
		return text
	}
	title := "The change"
	switch {
	case change.Merged > 0:
		title += " merges " + Count(change.Merged, "job")
	case change.Job != "":
		title += " is that of " + Line(change.Job)
	}
	if change.CheckedBy != "" && change.Verification == api.Passed {
		title += ", and passed " + Line(change.CheckedBy)
	}
	if change.Stat == "" {
		return text + when(text != "", "\n") + s.Bold(title) + "\n" + s.Faint("   no change") + "\n"
	}
	return text + when(text != "", "\n") + s.Bold(title) + "\n" + Indent(Clean(change.Stat), "  ")
}
