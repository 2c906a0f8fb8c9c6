package present

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Caveats are what a user must know before they rely on a change.
func Caveats(change api.Change) (caveats []string) {
	if change.Unfinished {
		caveats = append(caveats, "this work is unfinished: its job did not complete")
	}
	switch failed := change.Verification == api.NotPassed; {
	case failed && change.CheckedBy != "":
		caveats = append(caveats, "this change failed its verification: "+Line(change.CheckedBy))
	case failed && change.Merged > 0:
		caveats = append(caveats, "this change holds work that failed its verification")
	case failed:
		caveats = append(caveats, "this change failed its verification")
	case change.Incomplete:
		caveats = append(caveats, "the run that made this change did not complete")
	}
	if change.Lacks != "" {
		caveats = append(caveats, "this change lacks the work of jobs that failed: "+Line(change.Lacks))
	}
	if change.Weakened != "" {
		caveats = append(caveats, Weakens(change.Weakened))
	}
	if change.LeftOut != "" {
		caveats = append(caveats, LeftOut(change.LeftOut, change.Worktree))
	}
	return caveats
}

// Weakens names the files in which a change weakens tests.
func Weakens(files string) string { return "this change weakens tests: " + Line(files) }

// Flagged is Glyph, but for work that weakens tests, which never gets a tick.
func Flagged[T State](s Style, state T, weakened string) string {
	if weakened != "" && (string(state) == string(api.Completed) || string(state) == string(api.Passed)) {
		return Glyph(s, jobs.LevelWarn)
	}
	return Glyph(s, state)
}

// Qualified is Word, with a note for work that weakens tests.
func Qualified[T State](s Style, state T, weakened string) string {
	if weakened == "" {
		return Word(s, state)
	}
	return s.Warn(Line(string(state)) + ", tests weakened")
}

// LeftOut names the files that are only in a worktree.
func LeftOut(files, worktree string) string {
	if worktree == "" {
		worktree = "the jobs' worktrees" // a merge has none of its own
	}
	return "files that git ignores or cannot hold are not in this change: " + Line(files) +
		". Copy them from " + Line(worktree) + " on the computer"
}

// Unchanged describes a change with an empty patch, after the word "run".
func Unchanged(change api.Change) string {
	if change.LeftOut != "" {
		return "changed no file that git tracks"
	}
	return "changed nothing"
}

// HasWork reports whether diff has anything to show or to say of a job.
func HasWork(job api.Job) bool { return job.DiffStat != "" || job.Unfinished || job.LeftOut != "" }
