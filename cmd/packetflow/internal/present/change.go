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
		caveats = append(caveats, "files that git ignores or cannot hold are not in this change: "+Line(change.LeftOut)+
			". Copy them from "+Line(change.Worktree)+" on the computer")
	}
	return caveats
}

// Unchanged describes a change with an empty patch, after the word "run".
func Unchanged(change api.Change) string {
	if change.LeftOut != "" {
		return "changed no file that git tracks"
	}
	return "changed nothing"
}
