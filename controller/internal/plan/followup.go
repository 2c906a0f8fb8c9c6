package plan

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// Followed is an ended job, with all that it has left for a follow-up.
type Followed struct {
	Run   store.Run
	Steps []store.Step
	Jobs  []store.Job
	Job   store.Job
	// Task and Past are empty if the transcript has expired, and Work is nil if the job only read.
	Task store.Task
	Past activity.Past
	Work *manifest.Work
	// Holder is the run whose files the follow-up needs. It is Run, unless that reused the job.
	Holder string
}

// maxRetold bounds a text of the earlier job's that a manifest keeps.
const maxRetold = 64 << 10

// Continue plans a run that goes on from a job, in the earlier run's place and
// with its definition, under the settings as those are now. claim.Reuse is from.Holder.
func (p *Planner) Continue(ctx context.Context, user site.User, claim Claim, req api.Continue, from Followed) (Plan, error) {
	earlier := &from.Run.Manifest
	if err := checkFollowable(from, claim.Reuse); err != nil {
		return Plan{}, err
	}
	s, err := p.Sites.Revisit(user, earlier)
	if err != nil {
		return Plan{}, err
	}
	m := newManifest(s, claim.ID, api.WorkflowParent)
	m.Parent = user.Conversation
	m.TokenBudget = s.Settings.Limits.TokenBudget
	m.Place = earlier.Place
	m.Place.SharedWorktree, m.Place.SharedByDefault = false, false
	if _, err := os.Stat(m.Place.Project); err != nil {
		m.Place.Project = s.Project // another laptop started it
	}
	m.Inputs, m.Args, m.Env = earlier.Inputs, earlier.Args, earlier.Env
	m.Model, m.ModelFrom = earlier.Model, earlier.ModelFrom
	m.Place.Resyncs = nil // they count the earlier run's epochs
	m.FollowUp, err = followUp(from, req.Text)
	if err != nil {
		return Plan{}, err
	}
	s.Project, s.Root = m.Place.Project, m.Place.Root

	d := p.newDraft(ctx, s, claim, m)
	if err := d.decideHandOff(handOffLike(&from.Run, req, s), req.SendKey); err != nil {
		return Plan{}, err
	}
	if err := d.takeSecrets(req.Secrets, &from.Run, req.SendKey); err != nil {
		return Plan{}, err
	}
	if err := d.define(ctx, p.Kinds.OfRun(&m), earlier.Source()); err != nil {
		return Plan{}, err
	}
	d.m.Title, d.m.Definition = earlier.Title, earlier.Definition
	d.m.Warnings = append(d.m.Warnings, followUpWarnings(from, m.FollowUp)...)
	if m.FollowUp.Call != nil && req.Model == "" {
		if err := d.chooseModel(from.Job.Model); err != nil {
			return Plan{}, err
		}
		d.m.ModelFrom = "that of " + from.Job.ID
	}
	if err := d.takeLimitsAndModel(req.Budget, req.MaxCost, req.Model); err != nil {
		return Plan{}, err
	}
	d.m.Place.Reserved = earlier.Place.Reserved || d.needsFiles()
	if err := d.prepare(ctx); err != nil {
		return Plan{}, err
	}
	plan := d.plan()
	plan.Seed = new(from.Past.Seed(claim.ID))
	return plan, nil
}

func checkFollowable(from Followed, holder *store.Run) error {
	run := &from.Run
	needsFiles := from.Work != nil || from.Job.Start != nil || run.Manifest.Place.Synced ||
		run.Change != nil || from.Task.Spec.Inputs != nil
	switch {
	case run.Manifest.Version > manifest.Version:
		return jobs.Errorf(jobs.CodeInvalid, "run %s was planned by a newer packetflow: upgrade this one", run.ID)
	case holder.Pruned && needsFiles:
		return jobs.Errorf(jobs.CodeInvalid,
			"run %s was pruned, so the files that %s worked on have gone%s", holder.ID, from.Job.ID,
			advice.Offer("To start a new run from your checkout", advice.Afresh(run)))
	}
	return nil
}

func followUp(from Followed, text string) (*manifest.FollowUp, error) {
	f := &manifest.FollowUp{Run: from.Run.ID, Job: from.Job.ID, Text: text}
	if result := from.Job.Result; result != nil {
		f.Summary = jobs.Clip(printed.FoldBars(result.Summary), maxRetold)
	}
	f.Inputs = from.Task.Spec.Inputs
	for _, left := range activity.LayoutOf(from.Job.ID, from.Jobs) {
		f.Outputs = &jobs.Outputs{Run: left.Run, Job: left.Job}
	}
	if before := from.Run.Manifest.FollowUp; before != nil {
		f.Before = append(slices.Clip(before.Before), before.Text)
		f.From, f.Dirs, f.Step, f.Call = before.From, before.Dirs, before.Step, before.Call
		for _, work := range before.Work {
			work.Change = jobs.Change{Worktree: work.Change.Worktree, Base: work.Change.Base, Commit: work.Change.Commit}
			f.Work = append(f.Work, work)
		}
	}
	switch {
	case from.Work != nil:
		f.Work = append(f.Work, *from.Work)
	case from.Job.Start != nil:
		f.From = cmp.Or(from.Task.Spec.Workspace.Start, from.Job.Start)
	case from.Run.Change != nil:
		f.Dirs = []string{from.Run.Change.Worktree}
	}
	if from.Run.Manifest.FollowUp != nil {
		return f, nil
	}
	var err error
	f.Step, err = kind.StepOf(&from.Run, from.Steps, from.Jobs, from.Job)
	if f.Step == nil {
		f.Call = callOf(from)
	}
	return f, err
}

// callOf is what the job was asked, less any schema: a follow-up is answered in words.
func callOf(from Followed) *manifest.FollowedCall {
	spec := from.Task.Spec
	call := &manifest.FollowedCall{
		Label: from.Job.Label, Prompt: cmp.Or(spec.Prompt, from.Job.Label), System: spec.System, Instructions: spec.Instructions,
		Tools: spec.Tools, Effort: spec.Model.Effort, MaxTurns: spec.MaxTurns, Timeout: spec.Timeout, GPUs: spec.GPUs, Env: spec.Env.Given,
		ServerTools: from.Task.ServerTools,
	}
	if len(spec.History) > 0 { // it was resumed
		call.Prompt = spec.History[0].Text
	}
	call.Prompt = jobs.Clip(call.Prompt, maxRetold)
	return call
}

func followUpWarnings(from Followed, f *manifest.FollowUp) (warnings []string) {
	if len(from.Past.Messages) == 0 {
		warnings = append(warnings,
			"the conversation of "+f.Job+" is no longer stored, so the model is given only its task and its last report")
	}
	if f.Call != nil && from.Job.Verification != "" {
		warnings = append(warnings, f.Job+" was checked as part of a script, and that check is not made again")
	}
	return warnings
}

// handOffLike is the request's choice of a hand-off. Without one, a follow-up is handed off if the
// earlier run was, unless that takes a key which the user let go there for the earlier run alone.
func handOffLike(run *store.Run, req api.Continue, s *site.Site) *bool {
	earlier := run.Handover
	if req.HandOff != nil || earlier == nil {
		return req.HandOff
	}
	maySend := *cmp.Or(req.SendKey, new(s.Settings.Computers[s.Computer.Name].SendKey))
	isKey := func(name string) bool { return !slices.Contains(run.Manifest.SecretNames(), name) }
	// Which keys another laptop sent is not known here.
	mayNeedKey := earlier.Foreign || slices.ContainsFunc(earlier.Keys, isKey)
	if maySend || !mayNeedKey {
		return new(true)
	}
	return nil
}
