package present

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// IsShell reports whether a job is a command, with no model.
func IsShell(job api.Job) bool { return job.Model == "shell" || strings.HasPrefix(job.Model, "shell/") }

// JobName is a job's label, with its role and attempt where they tell it apart.
func JobName(job api.Job) string {
	name := Fit(cmp.Or(Line(job.Label), Line(job.ID)), 48)
	var notes []string
	if job.Role == api.Verifier && !strings.Contains(name, "verif") {
		notes = append(notes, "verifier")
	}
	if job.Attempt > 1 && !strings.Contains(name, "attempt") {
		notes = append(notes, fmt.Sprintf("attempt %d", job.Attempt))
	}
	return name + when(notes != nil, " ("+strings.Join(notes, ", ")+")")
}

// paused is the status shown for a job or a step that a pause has cut short. Their JSON has "failed".
const paused = jobs.Status(api.Paused)

// JobStatus is a job's status as a person is told it.
func JobStatus(job api.Job) jobs.Status {
	if job.Paused {
		return paused
	}
	return job.Status
}

// rejectedIdle reports whether a write job changed nothing, and so did not pass.
func rejectedIdle(job api.Job) bool {
	return job.Status == jobs.Completed && job.Verification == api.NotPassed && job.Branch != "" && !HasWork(job)
}

// JobGlyph is a job's glyph. A verifier that said no gets a cross, although
// its own job completed. So does work that was rejected with no change to show.
func (s Style) JobGlyph(job api.Job) string {
	if job.Role == api.Verifier && job.Verification == api.NotPassed || rejectedIdle(job) {
		return Glyph(s, api.NotPassed)
	}
	return Flagged(s, JobStatus(job), job.Weakened)
}

// JobState is a job's glyph and its status in a word. Neither side of a rejection shows as a success.
func (s Style) JobState(job api.Job) (glyph, word string) {
	switch {
	case job.Status != jobs.Completed || job.Verification != api.NotPassed:
		return Flagged(s, JobStatus(job), job.Weakened), Qualified(s, JobStatus(job), job.Weakened)
	case job.Role != api.Verifier:
		word = "rejected"
	case IsShell(job): // a baseline has no work to reject
		word = "check failed"
	default:
		word = "rejected the work"
	}
	return Glyph(s, api.NotPassed), s.Bad(word)
}

// JobNote is what is most worth knowing about a job now, on one line.
func (s Style) JobNote(job api.Job) string {
	return s.Join(s.jobNote(job), s.Warn(FromOlderFiles(job)))
}

func (s Style) jobNote(job api.Job) string {
	switch {
	case job.Unfinished:
		return s.Join(s.Warn("unfinished work"), s.Bad(cmp.Or(Gist(string(job.Error)), string(job.Status))))
	case job.Paused:
		return s.Warn(Gist(string(job.Error)))
	case job.Status == jobs.Cancelled:
		return Word(s, job.Status)
	case job.Status == jobs.Failed || job.Status == jobs.Lost:
		return s.Bad(cmp.Or(Gist(string(job.Error)), string(job.Status)))
	case !job.Status.Terminal():
		return s.Join(s.Warn(Awaited(job)), s.Faint(JobGPUs(job)), s.Faint(Gist(job.Doing)))
	case job.Role == api.Verifier && job.Verification != "":
		return Word(s, job.Verification)
	case rejectedIdle(job):
		return s.Bad("changed nothing")
	}
	return s.Join(s.Warn(when(job.Weakened != "", "tests weakened")), s.changeSize(job.DiffStat),
		s.Warn(when(job.LeftOut != "", "files left out")), s.Faint(outputsSize(job.OutputCount, job.OutputBytes)))
}

// changeSize shortens the last line of a diffstat, as in "2 files +10 -3".
func (s Style) changeSize(stat string) string {
	stat = strings.TrimSpace(stat)
	var parts []string
	for part := range strings.SplitSeq(Gist(stat[strings.LastIndexByte(stat, '\n')+1:]), ", ") {
		switch count, _, _ := strings.Cut(part, " "); {
		case strings.HasSuffix(part, "(+)"):
			parts = append(parts, s.Good("+"+count))
		case strings.HasSuffix(part, "(-)"):
			parts = append(parts, s.Bad("-"+count))
		default:
			parts = append(parts, s.Faint(strings.TrimSuffix(part, " changed")))
		}
	}
	return strings.Join(parts, " ")
}

// JobTime is how long a job took or has taken.
func JobTime(job api.Job, now time.Time) string {
	if job.Cached {
		return "cached"
	}
	if job.DurationMS > 0 {
		job.Ended = job.Started.Add(time.Duration(job.DurationMS) * time.Millisecond)
	}
	return Elapsed(job.Started, job.Ended, now)
}

// JobTokens is what a job spent, in money too where that is known. It is empty for nothing.
func JobTokens(job api.Job) string {
	return when(job.Tokens.Total > 0, Tokens(job.Tokens.Total)+" tokens") + when(job.CostUSD.Amount > 0, ", "+Cost(job.Cost))
}

// Summary is a job's summary for a person to read, which is yet to be cleaned.
// That of a command is its stdout as it came, with every state of a progress bar.
func Summary(job api.Job) string {
	if IsShell(job) {
		return printed.FoldBars(job.Summary)
	}
	return job.Summary
}
