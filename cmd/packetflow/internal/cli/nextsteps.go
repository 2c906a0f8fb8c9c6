package cli

import (
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// NextSteps lists the commands that a user is likely to want for a run.
func (a App) NextSteps(s present.Style, run api.Run) string {
	var steps present.Table
	offer := func(what, command string, flags ...string) {
		steps.Field(s, what, s.Accent(a.typed(append([]string{command, run.ID}, flags...)...)))
	}
	if run.Status == api.Running {
		offer("follow it", "workflows attach")
		offer("stop it", "workflows stop")
		if present.HasOutputs(run) {
			offer("fetch its outputs so far", "workflows fetch")
		}
		return present.Indent(steps.Text(0), "  ")
	}
	if run.Failure != nil && run.Failure.Job != "" && run.Status != api.Cancelled {
		steps.Field(s, "read the job's log", s.Accent(a.typed("jobs logs", run.Failure.Job)))
	}
	if what := whatResumeDoes(run); what != "" {
		offer(what, "workflows resume")
	}
	if run.Synced && filesMayBeAtFault(run) {
		offer("fix it here and go on", "workflows resume", "--sync")
	}
	last, rejected := lastRejected(run)
	if rejected {
		offer("see the last attempt", "workflows diff", "--job", last.ID)
		if present.CanContinue(last) {
			offer("tell it what to do", "workflows continue", "--job", last.ID, "TEXT")
		}
	} else {
		offerChange(run, offer)
	}
	if present.HasOutputs(run) {
		offer("fetch its outputs", "workflows fetch")
	}
	if i := slices.IndexFunc(run.Jobs, func(job api.Job) bool { return job.Unfinished }); i >= 0 && run.Status != api.Completed {
		offer("see a lost job's work", "workflows diff", "--job", run.Jobs[i].ID)
	}
	// The agent hears of the runs that it started unasked.
	if a.Session != nil && run.Status != api.Cancelled && (run.Parent == "" || run.Parent != a.Session.Conversation()) {
		offer("discuss it", "bring")
	}
	if len(steps) == 0 {
		return ""
	}
	return present.Indent(steps.Text(0), "  ")
}

// whatResumeDoes is empty if a plain resume would find everything stored, and end the same way.
func whatResumeDoes(run api.Run) string {
	var failure api.Failure
	if run.Failure != nil {
		failure = *run.Failure
	}
	stands := false
	switch failure.Kind {
	case "verification":
		stands = true
	case string(jobs.CodeConflict):
		stands = failure.Job == ""
	case "marked_failed":
		stands = run.Stats.Agents.Completed == run.Stats.Agents.Total
	}
	switch {
	case run.Status == api.Cancelled || failure.Kind == "agent_limit" || failure.Kind == string(jobs.CodeMaxCost): // its error has the command
	case run.Status != api.Completed && !stands:
		return "go on from here"
	case run.FailedItems > 0:
		return "try the failed items again"
	}
	return ""
}

// filesMayBeAtFault reports whether a corrected project could take a run further.
func filesMayBeAtFault(run api.Run) bool {
	if run.Status == api.Cancelled || run.Failure == nil {
		return run.Status == api.Completed && run.FailedItems > 0
	}
	elsewhere := []string{
		string(jobs.CodeAuth), string(jobs.CodeQuota), string(jobs.CodeLost), string(jobs.CodeUnreachable),
		string(jobs.CodeMaxCost), "agent_limit", "budget", "configuration", "internal", "policy",
	}
	return !slices.Contains(elsewhere, run.Failure.Kind)
}

// offerChange offers the commands that show and take a run's work.
func offerChange(run api.Run, offer func(what, command string, flags ...string)) {
	wroteItems := slices.ContainsFunc(run.Steps, func(step api.Step) bool {
		wrote := func(job api.Job) bool { return job.Step == step.Name && job.DiffStat != "" }
		return step.Items != nil && slices.ContainsFunc(run.Jobs, wrote)
	})
	switch passed := present.PassedWriters(run); {
	case !present.HasChange(run):
	case run.Change != nil || !wroteItems && !present.NeedsSelection(run):
		offer("see the change", "workflows diff")
		if run.Status == api.Completed {
			offer("apply it here", "workflows apply")
		}
	case len(passed) == 0:
		offer("see what each job changed", "workflows diff", "--stat")
	case present.MayConflict(passed): // only the computer can tell, and --stat asks it
		offer("see each job, and if they merge", "workflows diff", "--stat")
		offer("see one job's change", "workflows diff", "--job", passed[0].ID)
	default:
		offer("see the change", "workflows diff", "--all-passed")
		offer("apply those that passed", "workflows apply", "--all-passed")
		offer("see what each job changed", "workflows diff", "--stat")
	}
}

// lastRejected is the latest change that did not pass its verifier, if that is why the run failed.
// A step with items that passed has those to show instead.
func lastRejected(run api.Run) (api.Job, bool) {
	if run.Failure == nil || run.Failure.Kind != "verification" {
		return api.Job{}, false
	}
	for _, job := range slices.Backward(run.Jobs) {
		hasBetter := func(step api.Step) bool { return step.Name == job.Step && step.Items != nil && step.Items.Passed > 0 }
		if job.DiffStat != "" && job.Verification == api.NotPassed && !slices.ContainsFunc(run.Steps, hasBetter) {
			return job, true
		}
	}
	return api.Job{}, false
}
