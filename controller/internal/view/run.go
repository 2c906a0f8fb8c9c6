// Package view builds the JSON that users see from the records that are stored,
// so that either can change alone.
package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Summary is a run as lists show it. stale says that its deputy could not be asked.
func Summary(run store.Summary, waiting api.Waiting, stale bool) api.RunSummary {
	summary := api.RunSummary{
		ID: run.ID, Workflow: run.Workflow, Computer: run.Computer, Status: run.Status, WaitingOn: waiting,
		StopRequested: run.StopRequested, TaskType: run.TaskType, Parent: run.Parent, Project: run.Project,
		Created: run.Created, Ended: run.Ended, Weakened: run.Weakened, FailedItems: run.FailedItems, DrivenBy: placement.LocalName,
		Cost: cost(run.Cost), About: run.About,
		FailedBranches: run.FailedBranches, AllJobsFailed: run.AllJobsFailed,
	}
	if handover := run.Handover; handover != nil {
		summary.HandingOff = handover.Sending && run.Status == api.Running
		if !handover.Sending {
			summary.DrivenBy = run.Computer
		}
		if stale {
			summary.Seen = handover.Seen
		}
	}
	return summary
}

// Run is a run in full.
func Run(state snapshot.State) api.Run {
	m := &state.Manifest
	run := api.Run{
		RunSummary: Summary(state.Summary, state.Holdup.On, state.Stale), WaitingDetail: state.Holdup.Detail,
		Result: state.Result, Source: Source(m.Definition), Inputs: m.Inputs, Args: m.Args, Change: state.Change,
		Root: m.Place.Root, Commit: m.Place.Commit, Synced: m.Place.Synced, SharedWorktree: m.Place.SharedWorktree,
		Model: m.Model.String(), ModelFrom: m.ModelFrom, Warnings: m.Warnings, Env: m.Env, Secrets: m.SecretNames(),
		Steps: each(state.Steps, step), Jobs: each(state.Jobs, attempt), Log: each(state.Log, line),
		Questions: state.Questions, Stats: stats(state.Stats, m.TokenBudget),
	}
	run.RootRemembered = m.Place.RootRemembered && !m.Place.Synced
	run.Stats.MaxCostUSD = m.CostCap().USD()
	if delivered := state.Delivered; delivered != nil {
		run.Change, run.ChangeJobs = &delivered.Change, delivered.Jobs
	}
	for _, step := range state.Steps {
		if step.Status == jobs.Completed && step.Items.Failed > 0 {
			run.Warnings = append(slices.Clip(run.Warnings), withoutItems(step))
		}
	}
	for i := range state.Jobs {
		run.Jobs[i].Earlier = !state.Jobs[i].Current(state.Epoch)
	}
	if state.Status == api.Cancelled {
		unpause(&run)
	}
	if state.Status == api.Completed && state.AllJobsFailed {
		run.Warnings = append(slices.Clip(run.Warnings), "every job failed, so the result holds no job's work")
	}
	if state.Weakened != "" {
		run.Warnings = append(slices.Clip(run.Warnings), "the change weakens tests: "+state.Weakened)
	}
	if f := state.Failure; f != nil {
		run.Error = api.Nullable(f.Message)
		run.Failure = &api.Failure{Kind: f.Kind, Message: f.Message, Job: f.Job, Line: f.Line, Stack: f.Stack}
	}
	advise(&run, &state.Run)
	for _, resync := range m.Place.Resyncs {
		run.OlderCommits = append(run.OlderCommits, resync.Replaced)
	}
	if m.FollowUp != nil {
		run.Continues = m.FollowUp.Run
	}
	if len(m.Turns) > 0 {
		run.Launched = m.Turns[len(m.Turns)-1].Launched
	}
	return run
}

// unpause takes the marks of a pause off a run that will never go on.
func unpause(run *api.Run) {
	run.Stats.Agents.Paused = 0
	for i := range run.Steps {
		run.Steps[i].Paused = false
	}
	for i := range run.Jobs {
		run.Jobs[i].Paused = false
	}
}

// advise completes the commands that a run's messages suggest, and says what can take the place of a resume.
func advise(run *api.Run, stored *store.Run) {
	run.Pruned, run.OutputsPruned, run.StartAnew = stored.Pruned, stored.OutputsPruned, advice.Anew(stored)
	run.Warnings = each(run.Warnings, func(warning string) string { return advice.ForComputer(stored.Computer, warning) })
	if run.Failure != nil {
		run.Failure.Message = advice.ForRun(stored, run.Failure.Message)
		run.Error = api.Nullable(run.Failure.Message)
	}
	for i, step := range run.Steps {
		run.Steps[i].Error = advice.ForRun(stored, step.Error)
		if step.Items == nil {
			continue
		}
		for j, item := range step.Items.Failures {
			step.Items.Failures[j].Error = advice.ForRun(stored, item.Error)
		}
	}
}

// withoutItems is the warning for a step that passed by its min_passed.
func withoutItems(step store.Step) string {
	const maxNamed = 10
	var names []string
	for _, item := range step.Items.Failures[:min(len(step.Items.Failures), maxNamed)] {
		names = append(names, strings.TrimPrefix(item.Label, step.Name+": "))
	}
	if more := step.Items.Failed - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("%d of the %d items of step %q did not pass, and the result is without them: %s",
		step.Items.Failed, step.Items.Total, step.Name, strings.Join(names, ", "))
}

// each converts a list. The result is never nil, so it is never null in JSON.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// Source says which definition a run used.
func Source(d manifest.Definition) api.Source {
	return api.Source{Scope: d.Scope, Path: d.Path, SHA256: d.SHA256, Kind: d.Kind, Meta: d.Meta}
}

func step(s store.Step) api.Step {
	return api.Step{
		Phase: s.Phase, Name: s.Name, Status: s.Status, Paused: s.Paused, Verification: s.Verification,
		Attempts: s.Attempts, Reason: s.Reason, Error: s.Error, Weakened: s.Weakened, Items: items(s.Items),
	}
}

func items(i store.Items) *api.Items {
	if i.Total == 0 {
		return nil
	}
	failures := each(i.Failures, func(f store.FailedItem) api.FailedItem { return api.FailedItem(f) })
	return &api.Items{Total: i.Total, MinPassed: i.MinPassed, Passed: i.Passed, Failed: i.Failed, Failures: failures}
}

func line(l store.Line) api.LogLine { return api.LogLine{Seq: l.Seq, Time: l.Time, Text: l.Text} }

func stats(s store.Stats, budget int64) api.Stats {
	sums := api.Stats{
		Agents: api.Agents(s.Agents), Tools: api.ToolCounts{ByName: map[string]int{}},
		ModelRequests: s.Usage.Requests, Tokens: tokens(s.Usage), Permissions: api.Permissions(s.Permissions),
		Budget: api.Budget{Spent: s.Spent}, DurationMS: s.DurationMS, NullBranches: s.NullBranches, Cost: cost(s.Cost),
		Phases: each(s.Phases, func(p store.Phase) api.Phase { return api.Phase(p) }),
	}
	for name, n := range s.Tools {
		sums.Tools.ByName[name] = n
		sums.Tools.Total += n
	}
	if budget > 0 {
		sums.Budget.Total, sums.Budget.Remaining = &budget, new(max(budget-s.Spent, 0))
	}
	return sums
}

func tokens(u jobs.Usage) api.Tokens {
	return api.Tokens{
		Input: u.Input, Output: u.Output, Reasoning: u.Reasoning,
		CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Total: u.Total(),
	}
}
