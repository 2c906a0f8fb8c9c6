package present

import (
	"github.com/packetflow/packetflow/controller/api"
)

// Caveats are what a user must know before they rely on a change.
func Caveats(change api.Change) (caveats []string) {
	if change.Unfinished {
		caveats = append(caveats, "this work is unfinished: its job did not complete")
	}
	if change.Verification == api.NotPassed {
		caveats = append(caveats, "this change failed its verification")
	}
	if change.LeftOut != "" {
		caveats = append(caveats, LeftOut(change.LeftOut, change.Worktree))
	}
	return caveats
}

// LeftOut names the files that are only in a worktree.
func LeftOut(files, worktree string) string {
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
