package catalog

import (
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// checksIn are the jobs that have tested the change which they started at. Of those with one label, the last counts.
func checksIn(run *snapshot.State) (checks []store.Job) {
	type check struct{ label, commit string }
	seen := map[check]bool{}
	for _, j := range slices.Backward(latestAttempts(run)) {
		if verdictOnStart(j) == "" || seen[check{j.Label, j.Start.Commit}] {
			continue
		}
		seen[check{j.Label, j.Start.Commit}] = true
		checks = append(checks, j)
	}
	slices.Reverse(checks)
	return checks
}

// verdictOnStart is what a job has shown of the change that it started at, or empty. A command that ran on just
// that change tests it. A model's verdict on a job that only read does not, since it is about that job's report.
// In a script only verify() counts.
func verdictOnStart(j store.Job) api.Verification {
	if j.Start == nil || j.Result == nil || j.IsBaseline() {
		return ""
	}
	own := j.Result.Change
	switch {
	case j.Role == api.Verifier && isCommand(j) && (j.Verification == api.Passed || j.Verification == api.NotPassed):
		return j.Verification
	case j.Role != api.Work || j.Step == "" || own != nil && own.Commit != j.Start.Commit:
	case own != nil && j.Verification == api.Passed:
		return api.Passed // it edited nothing, so its verifier has passed that change
	case !isCommand(j):
	case j.Status == jobs.Completed && stands(j):
		return api.Passed
	case j.Result.Error != nil && j.Result.Error.Code == jobs.CodeExit:
		return api.NotPassed
	}
	return ""
}

func isCommand(j store.Job) bool { return strings.HasPrefix(j.Model, string(jobs.DriverShell)+"/") }

// checked adds to a change's verdict those of the checks that ran on just its commit.
func checked(change api.Change, checks []store.Job) api.Change {
	labels := map[api.Verification][]string{}
	for _, j := range checks {
		if j.Start.Commit == change.Commit {
			verdict := verdictOnStart(j)
			labels[verdict] = append(labels[verdict], j.Label)
		}
	}
	switch {
	case len(labels[api.NotPassed]) > 0:
		change.Verification, change.CheckedBy = api.NotPassed, someOf(labels[api.NotPassed])
	case len(labels[api.Passed]) > 0 && change.Verification != api.NotPassed:
		change.Verification, change.CheckedBy = api.Passed, someOf(labels[api.Passed])
	}
	return change
}
