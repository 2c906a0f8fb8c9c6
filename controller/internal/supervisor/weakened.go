package supervisor

import (
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// maxWeakened bounds the text for a run, which may have a thousand write jobs.
const maxWeakened = 8 << 10

// weakened names the files in which a run's work weakens tests. It looks at the shared worktree's change and at
// the last attempt of each call, since an attempt that was replaced is no part of the result.
func weakened(all []store.Job, epoch int, shared *jobs.Change) string {
	var found []string
	seen := map[string]bool{}
	for _, job := range slices.Backward(all) {
		if !job.Current(epoch) || job.Mode != jobs.ModeWorktree || job.Result == nil || job.Result.Change == nil {
			continue
		}
		call := job.ID
		if job.Step != "" {
			call = job.Slot()
		}
		if !seen[call] {
			found = append(found, job.Result.Change.Weakened)
		}
		seen[call] = true
	}
	if shared != nil {
		found = append(found, shared.Weakened)
	}
	slices.Sort(found)
	found = slices.DeleteFunc(slices.Compact(found), func(text string) bool { return text == "" })
	return jobs.Clip(strings.Join(found, ", "), maxWeakened)
}
