package supervisor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// maxWeakened bounds the text for a run, which may have a thousand write jobs.
const maxWeakened = 8 << 10

// attemptNumber is the part of a TOML job's call path in which its attempts differ.
var attemptNumber = regexp.MustCompile(`#\d+(\[\d+\])?$`)

// weakened names the files in which a run's work weakens tests: that in the shared
// worktree, and each call's last attempt. An attempt that was replaced is nobody's result.
func weakened(all []store.Job, epoch int, shared *jobs.Change) string {
	var found []string
	seen := map[string]bool{}
	for _, job := range slices.Backward(all) {
		if !job.Current(epoch) || job.Mode != jobs.ModeWorktree || job.Result == nil || job.Result.Change == nil {
			continue
		}
		call := job.ID
		if job.Step != "" {
			call = attemptNumber.ReplaceAllString(job.CallPath, "$1")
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
