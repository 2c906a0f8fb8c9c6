package api

import (
	"encoding/json"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// TaskType says how a session came to be. Runs, conversations and jobs are
// all sessions of the task tree.
type TaskType string

// The task types.
const (
	Interactive         TaskType = "interactive"
	Fork                TaskType = "fork"
	WorkflowParent      TaskType = "workflow_parent"
	WorkflowChild       TaskType = "workflow_child"
	SubagentChild       TaskType = "subagent_child"
	NestedWorkflowChild TaskType = "nested_workflow_child"
)

// Role says whether a job does work or judges it.
type Role string

// The roles.
const (
	Work     Role = "work"
	Verifier Role = "verifier"
)

// Job is one attempt at one call of a workflow.
type Job struct {
	ID      string      `json:"id"`
	Label   string      `json:"label"`
	Phase   string      `json:"phase"`
	Step    string      `json:"step,omitempty"`
	Role    Role        `json:"role"`
	Attempt int         `json:"attempt"`
	Status  jobs.Status `json:"status"`
	// Paused says that a failed job was only cut short by its run's pause. A resume carries its work on in a new job.
	Paused bool `json:"paused,omitempty"`
	// Cached says that the latest resume or reuse took it from the store.
	Cached   bool            `json:"cached"`
	Summary  string          `json:"summary"`
	Value    json.RawMessage `json:"value,omitempty"`
	Error    Nullable        `json:"error"`
	Worktree string          `json:"worktree"`
	Branch   string          `json:"branch"`
	// DiffStat is empty unless the job changed something.
	DiffStat string `json:"diff_stat,omitempty"`
	// Earlier marks, among a run's jobs, one from before the latest resume that the run has not taken up since.
	Earlier bool `json:"earlier,omitempty"`
	// OlderFiles says that `resume --sync` has sent a newer checkout since the job ran.
	OlderFiles bool `json:"older_files,omitempty"`
	// Unfinished marks a write job that was lost. Diff and Apply take what it had written.
	Unfinished bool `json:"unfinished,omitempty"`
	// LeftOut and Weakened are as in jobs.Change.
	LeftOut  string `json:"left_out,omitempty"`
	Weakened string `json:"weakened,omitempty"`
	// Outputs lists the first of the files that an ended job has left. The count and the bytes cover them all.
	Outputs     []jobs.Output `json:"outputs,omitempty"`
	OutputCount int           `json:"output_count,omitempty"`
	OutputBytes int64         `json:"output_bytes,omitempty"`
	// Verification is the verdict on this attempt, for work and verifier alike.
	Verification Verification `json:"verification,omitempty"`

	// Run, Parent and Depth link the job into the task tree. Parent is the
	// run, or the job that asked for a subagent.
	Run      string   `json:"run"`
	Computer string   `json:"computer"`
	TaskType TaskType `json:"task_type"`
	Parent   string   `json:"parent,omitempty"`
	Depth    int      `json:"depth"`
	// About is as in RunSummary, for a run at the top of its tree.
	About string `json:"about,omitempty"`
	// Activity is the id of the first attempt at the same call.
	Activity  string `json:"activity,omitempty"`
	CallIndex int    `json:"call_index"`
	CallPath  string `json:"call_path,omitempty"`
	InputHash string `json:"input_hash,omitempty"`
	// Continues is the job whose files and conversation this one goes on from.
	Continues string `json:"continues,omitempty"`

	// Node is the machine that it ran on, and GPUs are the ids of the devices that it had to itself.
	Node string   `json:"node"`
	GPUs []string `json:"gpus"`
	// WaitingFor is set while it is queued for GPUs, as in "2 GPUs: 3 of 4 in use".
	WaitingFor string `json:"waiting_for,omitempty"`

	Model string `json:"model,omitempty"`
	// Doing is the tool call under way, in a few words.
	Doing         string         `json:"doing,omitempty"`
	Tools         map[string]int `json:"tools,omitempty"`
	ModelRequests int64          `json:"model_requests"`
	Tokens        Tokens         `json:"tokens"`
	Permissions   Permissions    `json:"permissions"`
	Started       time.Time      `json:"started_at,omitzero"`
	Ended         time.Time      `json:"ended_at,omitzero"`
	// Cost is zero for a command, and for a result that was reused from another run.
	Cost
	// DurationMS is how long an ended job took, less the time that it waited for this machine.
	DurationMS int64 `json:"duration_ms,omitempty"`
}

// JobDetail is a job with what it was asked and what it ran.
type JobDetail struct {
	Job
	Prompt   string         `json:"prompt"`
	Commands []jobs.Command `json:"commands,omitempty"`
	// Children are the sessions directly under it.
	Children []Job `json:"children,omitempty"`
}
