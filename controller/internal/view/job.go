package view

import (
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// attempt is one job, without what only its run can tell.
func attempt(j store.Job) api.Job {
	job := api.Job{
		ID: j.ID, Label: j.Label, Phase: j.Phase, Step: j.Step, Role: j.Role, Attempt: j.Attempt, Status: j.Shown(),
		Cached: j.Cached, OlderFiles: j.OlderFiles, Verification: j.Verification, Unfinished: j.LostWriting(), Paused: j.Paused(),
		Run: j.Run, Computer: j.Computer, TaskType: j.TaskType, Parent: j.Parent, Depth: j.Depth,
		Activity: j.Activity, CallIndex: j.CallIndex, CallPath: j.CallPath, InputHash: j.InputHash, Continues: j.Continues,
		Model: j.Model, Doing: j.Doing, Tools: j.Tools, ModelRequests: j.Usage.Requests, Tokens: tokens(j.Usage),
		Permissions: api.Permissions(j.Permissions), Started: j.Started, Ended: j.Ended,
		Cost: cost(j.Cost), Node: j.Node, GPUs: append([]string{}, j.GPUs...), WaitingFor: j.WaitingFor,
	}
	if j.Unseated {
		job.Started = time.Time{}
	}
	result := j.Result
	if result == nil {
		return job
	}
	job.Summary, job.Value = result.Summary, result.Value
	if !job.Started.IsZero() {
		job.DurationMS = max(j.Ended.Sub(j.Started)-result.Away, 0).Milliseconds()
	}
	if result.Error != nil {
		job.Error = api.Nullable(advice.ForComputer(j.Computer, result.Error.Message))
	}
	if result.Error != nil && result.Obstacle.ReadOnly {
		job.Error += "\n\n" + manifest.ReadOnlyNote
	}
	if left := result.Outputs; left != nil {
		job.Outputs, job.OutputCount, job.OutputBytes = left.Files, left.Count, left.Bytes
	}
	if change := result.Change; change != nil {
		job.Worktree, job.Branch, job.DiffStat = change.Worktree, change.Branch, change.Stat
		job.LeftOut, job.Weakened = change.LeftOut, change.Weakened
	}
	return job
}

// Top is a run or a conversation as the top of its task tree, with the costs of all its jobs.
func Top(rec store.Run) api.Job {
	run := Run(snapshot.State{Run: rec})
	status := jobs.Status(run.Status)
	if run.Status == api.Paused {
		status = jobs.Failed
	}
	return api.Job{
		ID: run.ID, Label: run.Workflow, Role: api.Work, Attempt: 1, Status: status, Paused: run.Status == api.Paused, Error: run.Error,
		Run: run.ID, Computer: run.Computer, TaskType: run.TaskType, Parent: run.Parent, About: run.About, Weakened: run.Weakened,
		GPUs: []string{}, Model: run.Model, Started: run.Created, Ended: run.Ended, Tools: run.Stats.Tools.ByName,
		ModelRequests: run.Stats.ModelRequests, Tokens: run.Stats.Tokens, Permissions: run.Stats.Permissions, Cost: run.Cost,
	}
}
