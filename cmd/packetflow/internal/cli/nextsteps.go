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
		return present.Indent(steps.Text(0), "  ")
	}
	if run.Failure != nil && run.Failure.Job != "" && run.Status != api.Cancelled {
		steps.Field(s, "read the job's log", s.Accent(a.typed("jobs logs", run.Failure.Job)))
	}
	if what := whatResumeDoes(run); what != "" {
		offer(what, "workflows resume")
	}
	last, rejected := lastRejected(run)
	if rejected {
		offer("see the last attempt", "workflows diff", "--job", last.ID)
		if present.CanContinue(last) {
			offer("tell it what to do", "workflows continue", "--job", last.ID, "TEXT")
		}
	} else if flags, ok := changeFlags(run); ok {
		offer("see the change", "workflows diff", flags...)
		if len(flags) > 0 {
			offer("apply those that passed", "workflows apply", flags...)
		} else if run.Status == api.Completed {
			offer("apply it here", "workflows apply")
		}
	}
	if !rejected && present.NeedsSelection(run) && present.HasChange(run) {
		offer("see what each job changed", "workflows diff", "--stat")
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
	stands := failure.Kind == "verification" || failure.Kind == string(jobs.CodeConflict) && failure.Job == ""
	switch {
	case run.Status == api.Cancelled || failure.Kind == "agent_limit": // its error has the command
	case run.Status != api.Completed && !stands:
		return "go on from here"
	case run.FailedItems > 0:
		return "try the failed items again"
	}
	return ""
}

// changeFlags are what diff and apply need to take a run's work. ok is false if it has none to offer.
func changeFlags(run api.Run) (flags []string, ok bool) {
	independent, passed := false, false
	for _, step := range run.Steps {
		wrote := func(job api.Job) bool { return job.Step == step.Name && job.DiffStat != "" }
		if step.Items != nil && slices.ContainsFunc(run.Jobs, wrote) {
			independent, passed = true, passed || step.Items.Passed > 0
		}
	}
	if run.Change == nil && independent {
		return []string{"--all-passed"}, passed
	}
	if present.NeedsSelection(run) {
		return []string{"--all-passed"}, len(present.PassedWriters(run)) > 0
	}
	return nil, present.HasChange(run)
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
