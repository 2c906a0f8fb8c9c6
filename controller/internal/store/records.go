package store

import (
	"encoding/json"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Run is a stored run. Its jobs are stored apart, and Run.Jobs is empty.
type Run struct {
	api.Run
	// Target is the computer as it was when the run was placed.
	Target placement.Computer `json:"target"`
	// Choice is the run's model; it is zero until one is needed and found.
	Choice config.Choice `json:"choice,omitzero"`
	// BaseURLs are those of the shell that started or resumed the run. The shell
	// that restarts the controller must not send its key and prompts elsewhere.
	BaseURLs config.Env `json:"base_urls,omitempty"`
	// Definition is the workflow's file as it was at the latest start.
	Definition []byte            `json:"definition"`
	Inputs     map[string]string `json:"inputs,omitempty"`
	Args       json.RawMessage   `json:"args,omitempty"`
	// NullOnError makes a script's failed agent() resolve to null.
	NullOnError bool `json:"null_on_error,omitempty"`
	// SharedByDefault asks for a shared worktree if the root turns out to allow one.
	SharedByDefault bool `json:"shared_by_default,omitempty"`
	// RemoteSession says that the run was started in one, and so has no use
	// for the local project's files.
	RemoteSession bool `json:"remote_session,omitempty"`
	// TokenBudget is zero for none.
	TokenBudget int64 `json:"token_budget,omitempty"`
	// ProjectRoot is the computer's own root, where Root is a synced copy.
	ProjectRoot string `json:"project_root,omitempty"`
	// Prepared says that the root has been checked, and synced if need be.
	Prepared bool `json:"prepared"`
	// Pruned says that worktrees or branches of the run have been removed.
	Pruned bool `json:"pruned,omitempty"`
	// Reuse is the earlier run whose completed results this one may take.
	Reuse string `json:"reuse,omitempty"`

	// Epoch counts resumes. A failure in this epoch stands when the run is
	// replayed after a restart; one from an earlier epoch is tried again.
	Epoch int `json:"epoch"`
	// EpochBegan is when this epoch began, and Before how long the others took.
	EpochBegan time.Time     `json:"epoch_began"`
	Before     time.Duration `json:"before,omitempty"`
	// Abandoned says that a stop is not to wait for the computer.
	Abandoned bool `json:"abandoned,omitempty"`

	// Turns are a conversation's, and Prompt is what its model got in the last.
	Turns  []Turn `json:"turns,omitempty"`
	Prompt string `json:"prompt,omitempty"`
}

// Turn is one message of a user's. In a fork its job may be the parent's.
type Turn struct {
	Job      string   `json:"job"`
	Text     string   `json:"text"`
	Results  []string `json:"results,omitempty"`
	Launched []string `json:"launched,omitempty"`
}

// Job is a stored job. The fields of api.Job that repeat Result and Usage are
// filled in by View.
type Job struct {
	api.Job
	// Order is the job's place in its run.
	Order uint64    `json:"order"`
	Epoch int       `json:"epoch"`
	Mode  jobs.Mode `json:"mode"`
	// Store is the intent: the job may have been spawned there.
	Store string `json:"store,omitempty"`
	// Events is the last event stored, and Bytes the size of them all.
	Events        uint64       `json:"events,omitempty"`
	Bytes         int64        `json:"bytes,omitempty"`
	Usage         jobs.Usage   `json:"usage,omitzero"`
	StopRequested bool         `json:"stop_requested,omitempty"`
	Result        *jobs.Result `json:"result,omitempty"`
	// Origin is the job of an earlier run whose result and transcript this is.
	Origin string `json:"origin,omitempty"`
}

// Task is what a job was asked. It is written once, with the intent, and holds
// nothing from the user's environment.
type Task struct {
	Spec    jobs.Spec      `json:"spec"`
	Gateway *jobs.Endpoint `json:"gateway,omitempty"`
}

// View is the job as clients see it.
func (j *Job) View() api.Job {
	view := j.Job
	view.ModelRequests, view.Tokens = j.Usage.Requests, Tokens(j.Usage)
	if j.Result == nil {
		return view
	}
	view.Summary, view.Value = j.Result.Summary, j.Result.Value
	if j.Result.Error != nil {
		view.Error = api.Nullable(j.Result.Error.Message)
	}
	if change := j.Result.Change; change != nil {
		view.Worktree, view.Branch, view.DiffStat = change.Worktree, change.Branch, change.Stat
	}
	return view
}

// Tokens is usage as clients see it.
func Tokens(u jobs.Usage) api.Tokens {
	return api.Tokens{
		Input: u.Input, Output: u.Output, Reasoning: u.Reasoning,
		CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Total: u.Total(),
	}
}

// Current reports whether the job answers a call made since the latest resume.
func (j *Job) Current(epoch int) bool { return j.Epoch == epoch || j.Cached }

// SetModel sets the run's model, and says where it came from.
func (r *Run) SetModel(choice config.Choice, from string) {
	r.Choice, r.Model, r.ModelFrom = choice, choice.String(), from
}

// Reopen begins the next epoch of a run that has ended.
func (r *Run) Reopen() {
	r.Epoch, r.EpochBegan, r.Before = r.Epoch+1, time.Now(), time.Duration(r.Stats.DurationMS)*time.Millisecond
	r.Status, r.Ended, r.StopRequested, r.Abandoned = api.Running, time.Time{}, false, false
	r.Error, r.Failure, r.Result, r.Change = "", nil, nil, nil
}
