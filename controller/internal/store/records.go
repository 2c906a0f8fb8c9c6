package store

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/mcptools"
	"github.com/packetflow/packetflow/jobs"
)

// The records' JSON is the state's format. They share only words, such as the
// statuses, with what users see, so that either can change alone.

// Summary is the part of a run that lists need.
type Summary struct {
	ID            string        `json:"id"`
	Workflow      string        `json:"workflow"`
	Computer      string        `json:"computer"`
	Status        api.RunStatus `json:"status"`
	StopRequested bool          `json:"stop_requested"`
	TaskType      api.TaskType  `json:"task_type"`
	Parent        string        `json:"parent,omitempty"`
	Project       string        `json:"project"`
	Created       time.Time     `json:"created_at"`
	Ended         time.Time     `json:"ended_at,omitzero"`
	// About is the manifest's, kept here so that a list reads no manifest.
	About string `json:"about,omitempty"`
	// Weakened is as in jobs.Change, for all that an ended run has changed.
	Weakened string `json:"weakened,omitempty"`
	// FailedItems counts the items of an ended run's independent steps that did not pass.
	FailedItems int `json:"failed_items,omitempty"`
	// FailedBranches and AllJobsFailed are what lists need of an ended run's Stats.
	FailedBranches int  `json:"failed_branches,omitempty"`
	AllJobsFailed  bool `json:"all_jobs_failed,omitempty"`
	// Cost is as in Stats.
	Cost Cost `json:"cost,omitzero"`
	// Handover is set on a laptop for a run that it does not drive. Copies of a
	// record share it, so it is replaced and never changed.
	Handover *Handover `json:"handover,omitempty"`
}

// IsWorkflow is false for a conversation.
func (s Summary) IsWorkflow() bool { return s.TaskType == api.WorkflowParent }

// Run is a run's record: how far it has got, and how it ended. Its steps, jobs and log are stored apart.
type Run struct {
	Summary
	// Manifest is read with the run, and written apart from it.
	Manifest manifest.Manifest `json:"-"`

	// Epoch numbers the stretches of a run's life: it is 0 from the start, and each resume adds one. A restart of
	// the controller stays in the same epoch. A job that failed in this epoch is not tried again when the run is
	// replayed; one that failed in an earlier epoch is.
	Epoch int `json:"epoch"`
	// EpochBegan is when this epoch began, and Before how long the others took.
	EpochBegan time.Time     `json:"epoch_began"`
	Before     time.Duration `json:"before,omitempty"`
	// Abandoned says that a stop is not to wait for the computer.
	Abandoned bool `json:"abandoned,omitempty"`
	// Pruned says that some of the run's files on the computer have been removed, and OutputsPruned that outputs were among them.
	Pruned        bool `json:"pruned,omitempty"`
	OutputsPruned bool `json:"outputs_pruned,omitempty"`

	Failure *Failure        `json:"failure,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	// Change is what the shared worktree held when the run ended.
	Change *jobs.Change `json:"change,omitempty"`
	// Delivered is set if the workflow has named one change as its result, which users then get in place of
	// Change. Copies of a record share it, so it is replaced and never changed.
	Delivered *Delivery `json:"delivered,omitempty"`
	// Stats has only the phases and null branches until the run has ended.
	Stats Stats `json:"stats"`
}

// Delivery is a run's change: that of one job, or the merge of several, which has no Worktree.
type Delivery struct {
	Change jobs.Change `json:"change"`
	// Jobs are the ids, in the order in which they were merged.
	Jobs []string `json:"jobs"`
	// Epoch is the run's epoch in which the workflow named it.
	Epoch int `json:"epoch"`
}

// Failure is why a run failed or paused.
type Failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Job     string `json:"job,omitempty"`
	Line    int    `json:"line,omitempty"`
	Stack   string `json:"stack,omitempty"`
}

// Stats sums a run up.
type Stats struct {
	Agents      Agents         `json:"agents,omitzero"`
	Tools       map[string]int `json:"tools,omitempty"`
	Usage       jobs.Usage     `json:"usage,omitzero"`
	Permissions Permissions    `json:"permissions,omitzero"`
	Cost        Cost           `json:"cost,omitzero"`
	// Spent is the tokens that count against the budget.
	Spent      int64   `json:"spent,omitempty"`
	DurationMS int64   `json:"duration_ms,omitempty"`
	Phases     []Phase `json:"phases,omitempty"`
	// NullBranches counts a script's failed branches that became null.
	NullBranches int `json:"null_branches,omitempty"`
}

// Agents counts calls by the state of their latest attempt.
type Agents struct {
	Total     int `json:"total"`
	Queued    int `json:"queued"`
	Running   int `json:"running"`
	Completed int `json:"completed"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
	Cached    int `json:"cached"`
	Paused    int `json:"paused,omitempty"`
}

// Permissions counts the questions put to the user, and the refusals.
type Permissions struct {
	Requests int `json:"requests"`
	Denials  int `json:"denials"`
}

// Phase is a phase, and the time for which any of its jobs ran.
type Phase struct {
	Title      string `json:"title"`
	DurationMS int64  `json:"duration_ms"`
}

// Step is one step of a TOML workflow, in the run's latest epoch.
type Step struct {
	// Key is the same for a step on every replay.
	Key          string           `json:"key,omitempty"`
	Phase        string           `json:"phase"`
	Name         string           `json:"name"`
	Status       jobs.Status      `json:"status"`
	Verification api.Verification `json:"verification"`
	Attempts     int              `json:"attempts"`
	Reason       string           `json:"reason,omitempty"`
	Error        string           `json:"error,omitempty"`
	Weakened     string           `json:"weakened,omitempty"`
	// Paused says that a failed step is the one at which its run paused.
	Paused bool `json:"paused,omitempty"`
	// Items is zero unless the step is independent.
	Items Items `json:"items,omitzero"`
}

// Equal reports whether two records say the same.
func (s Step) Equal(other Step) bool { return reflect.DeepEqual(s, other) }

// Items is how the items of an independent step stand.
type Items struct {
	Total     int `json:"total"`
	MinPassed int `json:"min_passed"`
	Passed    int `json:"passed"`
	Failed    int `json:"failed"`
	// Failures are listed only at the step's end, since the record is written again for each item.
	Failures []FailedItem `json:"failures,omitempty"`
}

// FailedItem is an item that did not pass.
type FailedItem struct {
	Index    int    `json:"index"`
	Item     string `json:"item"`
	Label    string `json:"label"`
	Job      string `json:"job,omitempty"`
	Attempts int    `json:"attempts"`
	Error    string `json:"error"`
}

// Close ends a step that was still queued or running when its run ended, and reports whether it was. This is the
// one place that gives a stopped step its status, since its engine may not live to.
func (s *Step) Close() bool {
	switch s.Status {
	case jobs.Queued:
		s.Status = api.Skipped
	case jobs.Running:
		s.Status = jobs.Cancelled
		if s.Verification == api.Pending {
			s.Verification = api.NotPassed
		}
	default:
		return false
	}
	return true
}

// Line is one line of a run's log, in its latest epoch.
type Line struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Text string    `json:"text"`
	// Engine says that the engine wrote it, and so writes it again in a replay.
	// EngineLines counts all such lines up to this one.
	Engine      bool `json:"engine,omitempty"`
	EngineLines int  `json:"engine_lines,omitempty"`
}

// Job is one attempt at one call of a workflow.
type Job struct {
	ID       string       `json:"id"`
	Run      string       `json:"run"`
	Computer string       `json:"computer"`
	Role     api.Role     `json:"role"`
	TaskType api.TaskType `json:"task_type"`
	// Parent is the run, or the job that asked for a subagent.
	Parent string `json:"parent,omitempty"`
	Depth  int    `json:"depth"`
	Position
	// Order is the job's place among those of its run.
	Order uint64 `json:"order"`
	Epoch int    `json:"epoch"`

	// Activity is the id of the first attempt at the same call.
	Activity  string `json:"activity,omitempty"`
	Attempt   int    `json:"attempt"`
	InputHash string `json:"input_hash,omitempty"`
	// TaskHash is the same for a call under any model and limits. A command has none.
	TaskHash string `json:"task_hash,omitempty"`
	// Continues is the job that this one goes on from.
	Continues string    `json:"continues,omitempty"`
	Model     string    `json:"model,omitempty"`
	Mode      jobs.Mode `json:"mode"`
	// Start is set if the job began from other jobs' change, and not from the run's base. Its Worktrees are left
	// out.
	Start *jobs.Start `json:"start,omitempty"`
	// MayLeaveConflicts is as in activity.Call.
	MayLeaveConflicts bool `json:"may_leave_conflicts,omitempty"`
	// Cached says that the latest resume or reuse took it from the store.
	Cached bool `json:"cached"`
	// OlderFiles says that a resume has sent the run a newer checkout since this job began.
	OlderFiles bool `json:"older_files,omitempty"`
	// Origin is the job of an earlier run whose result and transcript this is.
	Origin string `json:"origin,omitempty"`

	// Store identifies the agent's journal folder. It is set just before the job
	// is spawned, so a job without one has certainly not started.
	Store string `json:"store,omitempty"`
	// Events is the number of the last event stored, and Bytes the size of them all.
	Events uint64 `json:"events,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`

	// Node is the machine that it ran on, and GPUs are the ids of the devices that it was given.
	Node string   `json:"node,omitempty"`
	GPUs []string `json:"gpus,omitempty"`
	// Unseated says that the job has been sent to the computer, and has not got its GPUs. WaitingFor is what the
	// computer says it waits for.
	Unseated   bool   `json:"unseated,omitempty"`
	WaitingFor string `json:"waiting_for,omitempty"`
	// Withdrawn says that the run paused while the job waited for GPUs, so a replay makes the call again.
	Withdrawn bool `json:"withdrawn,omitempty"`

	// Cost is zero for a result that was reused. Allowed is the cost up to which a job that calls its model itself
	// may go before it asks the controller for more.
	Cost    Cost       `json:"cost,omitzero"`
	Allowed jobs.Money `json:"allowed,omitempty"`

	Status        jobs.Status      `json:"status"`
	StopRequested bool             `json:"stop_requested,omitempty"`
	Doing         string           `json:"doing,omitempty"`
	Tools         map[string]int   `json:"tools,omitempty"`
	Usage         jobs.Usage       `json:"usage,omitzero"`
	Permissions   Permissions      `json:"permissions"`
	Started       time.Time        `json:"started_at,omitzero"`
	Ended         time.Time        `json:"ended_at,omitzero"`
	Result        *jobs.Result     `json:"result,omitempty"`
	Verification  api.Verification `json:"verification,omitempty"`
}

// Shown is the status that users see: a job that waits for GPUs is queued.
func (j *Job) Shown() jobs.Status {
	if j.Unseated && j.Status == jobs.Running {
		return jobs.Queued
	}
	return j.Status
}

// Paused reports whether the job was cut short by its run's cost cap, which is no fault of its own.
func (j *Job) Paused() bool {
	return j.Status == jobs.Failed && j.Result != nil && j.Result.Error != nil && j.Result.Error.Code == jobs.CodeMaxCost
}

// Current reports whether the job answers a call made since the latest resume.
func (j *Job) Current(epoch int) bool { return j.Epoch == epoch || j.Cached }

// HadWorktree reports whether the job was sent off to make a change of its own.
func (j *Job) HadWorktree() bool {
	return j.Store != "" && (j.Mode == jobs.ModeWorktree || j.Mode == jobs.ModeSharedTurn)
}

// LostWriting reports whether the job was lost, and may have left unfinished work.
func (j *Job) LostWriting() bool { return j.Status == jobs.Lost && j.HadWorktree() && !j.Unseated }

// Task is what a job was asked. It is written once, before the job is spawned,
// and holds nothing from the user's environment.
type Task struct {
	Spec    jobs.Spec      `json:"spec"`
	Gateway *jobs.Endpoint `json:"gateway,omitempty"`
	// ServerTools are the tools of MCP servers that its call named. Lent gives the server and the tool behind each
	// of their names in Spec.AskedTools.
	ServerTools config.ToolChoice        `json:"server_tools,omitzero"`
	Lent        map[string]mcptools.Lent `json:"lent,omitempty"`
}
