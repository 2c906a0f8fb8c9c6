package present

import (
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
)

// Warnings are those of a run's warnings that its Outcome does not give too.
func Warnings(run api.Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Warnings), func(warning string) bool {
		return run.Weakened != "" && strings.HasSuffix(warning, "weakens tests: "+run.Weakened)
	})
}

// shortfall says what a completed run went without, as in "2 items failed". It is empty if nothing.
func shortfall(run api.RunSummary) string {
	switch {
	case run.Status != api.Completed:
		return ""
	case run.AllJobsFailed:
		return "every job failed"
	case run.FailedItems > 0:
		return Count(run.FailedItems, "item") + " failed"
	case run.FailedBranches > 0:
		return Count(run.FailedBranches, "null branch")
	}
	return ""
}
