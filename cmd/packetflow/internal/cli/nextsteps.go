package cli

import (
	"slices"
	"strings"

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
	if run.StartAnew == "" && !run.Pruned {
		offerResume(run, offer)
	} else if what := whatAnewDoes(run); what != "" {
		steps.Field(s, what, s.Accent(a.typed()+present.Clean(strings.TrimPrefix(run.StartAnew, "packetflow "))))
	}
	if !run.Pruned {
		offerWork(run, offer)
	}
	if present.HasOutputs(run) && !run.OutputsPruned {
		offer("fetch its outputs", "workflows fetch")
	}
	// The agent is told of the runs that it started itself, so those need no /bring.
	if a.Session != nil && run.Status != api.Cancelled && (run.Parent == "" || run.Parent != a.Session.Conversation()) {
		offer("discuss it", "bring")
	}
	if len(steps) == 0 {
		return ""
	}
	return present.Indent(steps.Text(0), "  ")
}

// offering adds a command for the run to a list, with what it does.
type offering func(what, command string, flags ...string)

func offerResume(run api.Run, offer offering) {
	if what := whatResumeDoes(run); what != "" {
		offer(what, "workflows resume")
	}
	if run.Synced && filesMayBeAtFault(run) {
		offer("fix it here and go on", "workflows resume", "--sync")
	}
}

// whatAnewDoes is empty if the run leaves nothing to go on with.
func whatAnewDoes(run api.Run) string {
	switch {
	case run.StartAnew == "" || run.Status == api.Completed:
	case run.Status != api.Cancelled:
		return "start anew"
	case run.Stats.Agents.Completed > 0:
		return "start anew from its results"
	}
	return ""
}

// offerWork offers the commands that need the run's files on its computer.
func offerWork(run api.Run, offer offering) {
	last, rejected := lastRejected(run)
	if rejected {
		offer("see the last attempt", "workflows diff", "--job", last.ID)
		if present.CanContinue(last) {
			offer("tell it what to do", "workflows continue", "--job", last.ID, "TEXT")
		}
	} else {
		offerChange(run, offer)
	}
	if i := slices.IndexFunc(run.Jobs, func(job api.Job) bool { return job.Unfinished }); i >= 0 && run.Status != api.Completed {
		offer("see a lost job's work", "workflows diff", "--job", run.Jobs[i].ID)
	}
}

// limits are the kinds of failure whose message has the resume that raises the limit.
var limits = []string{"agent_limit", "budget", string(jobs.CodeMaxCost)}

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
	case run.Status == api.Cancelled || slices.Contains(limits, failure.Kind):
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
func offerChange(run api.Run, offer offering) {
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
