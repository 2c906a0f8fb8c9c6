// Package api holds what the controller and its clients say to each other.
// The same types are the JSON that commands print, so fields are only added.
package api

import (
	"encoding/json"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// RunStatus is the state of a run.
type RunStatus string

// The states of a run. A failed or paused one can be resumed.
const (
	Running   RunStatus = "running"
	Completed RunStatus = "completed"
	Failed    RunStatus = "failed"
	Paused    RunStatus = "paused"
	Cancelled RunStatus = "cancelled"
)

// Waiting is what holds a running run up. It is null in JSON when empty.
type Waiting string

// What a run can wait on.
const (
	OnLink       Waiting = "link"
	OnLogin      Waiting = "login"
	OnKey        Waiting = "key"
	OnPermission Waiting = "permission"
	OnAllocation Waiting = "allocation"
	OnDisk       Waiting = "disk"
)

// MarshalJSON implements json.Marshaler.
func (w Waiting) MarshalJSON() ([]byte, error) { return Nullable(w).MarshalJSON() }

// RunSummary is a run as lists show it.
type RunSummary struct {
	ID            string    `json:"id"`
	Workflow      string    `json:"workflow"`
	Computer      string    `json:"computer"`
	Status        RunStatus `json:"status"`
	WaitingOn     Waiting   `json:"waiting_on"`
	StopRequested bool      `json:"stop_requested"`
	// About tells it from other runs of its workflow, on one short line for a person:
	// its inputs or args, or what a follow-up asks. An ellipsis marks what is left out.
	About string `json:"about,omitempty"`
	// TaskType is WorkflowParent, unless this is a conversation.
	TaskType TaskType `json:"task_type"`
	// Parent is the session that started or was forked into this one.
	Parent string `json:"parent,omitempty"`
	// Project is the local project that the run was started from.
	Project string    `json:"project"`
	Created time.Time `json:"created_at"`
	Ended   time.Time `json:"ended_at,omitzero"`
	// Weakened is as in jobs.Change, for all that an ended run has changed.
	Weakened string `json:"weakened,omitempty"`
	// FailedItems counts, once the run has ended, the items of its independent
	// steps that did not pass. With min_passed a completed run may have some.
	FailedItems int `json:"failed_items,omitempty"`
	// FailedBranches is an ended run's Stats.NullBranches. AllJobsFailed says that it had jobs, and that none of them completed.
	FailedBranches int  `json:"failed_branches,omitempty"`
	AllJobsFailed  bool `json:"all_jobs_failed,omitempty"`
	// Cost is as in Stats.
	Cost

	// DrivenBy is "local", or the computer's name once that has taken the run over.
	DrivenBy string `json:"driven_by"`
	// HandingOff says that the computer has yet to confirm that.
	HandingOff bool `json:"handing_off,omitempty"`
	// Seen is set if the computer that drives the run could not be asked. The run
	// is then shown as it was at that time.
	Seen time.Time `json:"seen_at,omitzero"`
}

// Run is all that is known of a run.
type Run struct {
	RunSummary
	// WaitingDetail says more about WaitingOn, in words for the user.
	WaitingDetail string   `json:"waiting_detail,omitempty"`
	Error         Nullable `json:"error"`
	Failure       *Failure `json:"failure,omitempty"`
	// Result is a JSON string for a TOML run, and any value for a script.
	Result json.RawMessage `json:"result"`
	Source Source          `json:"source"`
	// Pruned says that a prune has removed files of the run, and OutputsPruned that outputs were among them.
	Pruned        bool `json:"pruned,omitempty"`
	OutputsPruned bool `json:"outputs_pruned,omitempty"`
	// StartAnew is the command that takes the place of a resume, if the run cannot have one.
	StartAnew string `json:"start_anew,omitempty"`
	// Inputs are those that a TOML run was given, without the defaults, and Args are a script's.
	Inputs map[string]string `json:"inputs,omitempty"`
	Args   json.RawMessage   `json:"args,omitempty"`
	// Continues is the run that this one follows up on. Its first job names the job.
	Continues string `json:"continues,omitempty"`

	// Root is the folder on the computer, and Commit its HEAD at the start.
	Root   string `json:"root"`
	Commit string `json:"commit,omitempty"`
	// RootRemembered says that a --root chose the folder, which the project's later runs then get too.
	RootRemembered bool `json:"root_remembered,omitempty"`
	// Model is the run's default, as PROVIDER/MODEL. ModelFrom says why.
	Model          string `json:"model,omitempty"`
	ModelFrom      string `json:"model_from,omitempty"`
	Synced         bool   `json:"synced"`
	SharedWorktree bool   `json:"shared_worktree"`
	// Env is the run's --env, as NAME=value, and Secrets the names of its --secret.
	Env     []string `json:"env,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
	// OlderCommits are those that the run had before each `resume --sync`, oldest first.
	OlderCommits []string `json:"older_commits,omitempty"`
	// Change is what the run delivered, or else what the shared worktree held when it ended.
	// ChangeJobs are the jobs that it delivered. The merge of several has no worktree.
	Change     *jobs.Change `json:"change,omitempty"`
	ChangeJobs []string     `json:"change_jobs,omitempty"`
	// Warnings are about the run as a whole, and belong under its header.
	Warnings []string `json:"warnings,omitempty"`

	Steps []Step `json:"steps"`
	Jobs  []Job  `json:"jobs"`
	// Log is a script's own lines and the controller's notices, newest last.
	Log       []LogLine  `json:"log,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	Stats     Stats      `json:"stats"`
	// Launched are the runs that a conversation's last turn has started. One that it resumed stands there again.
	Launched []string `json:"launched,omitempty"`
}

// Source says which definition a run used.
type Source struct {
	Scope  spec.Scope `json:"scope"`
	Path   string     `json:"path"`
	SHA256 string     `json:"sha256"`
	Kind   spec.Kind  `json:"kind"`
	// Meta is a script's.
	Meta *spec.Meta `json:"meta,omitempty"`
}

// Failure is why a run failed or paused, for a program to read.
type Failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Job     string `json:"job,omitempty"`
	// Line and Stack are a script's.
	Line  int    `json:"line,omitempty"`
	Stack string `json:"stack,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// Verification is what is known of a step's correctness.
type Verification string

// The verification states.
const (
	Unverified Verification = "unverified"
	Pending    Verification = "pending"
	Passed     Verification = "passed"
	NotPassed  Verification = "failed"
)

// Skipped is the status of a step that the run ended before.
const Skipped jobs.Status = "skipped"

// Step is one step of a TOML workflow.
type Step struct {
	Phase        string       `json:"phase"`
	Name         string       `json:"name"`
	Status       jobs.Status  `json:"status"`
	Verification Verification `json:"verification"`
	Attempts     int          `json:"attempts"`
	// Paused says that a failed step is the one at which its run paused.
	Paused bool `json:"paused,omitempty"`
	// Reason is the latest verdict's.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	// Weakened is as in jobs.Change, for the latest attempt.
	Weakened string `json:"weakened,omitempty"`
	// Items is set for an independent step, whose Attempts are the most that any item has had.
	Items *Items `json:"items,omitempty"`
}

// MaxLogLines is how many of its newest log lines a run keeps.
const MaxLogLines = 1000

// LogLine is one line of a run's log. Seq rises with each line.
type LogLine struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// Question is a job's request for permission, waiting for Client.Answer.
type Question struct {
	Job    string `json:"job"`
	Label  string `json:"label"`
	ID     uint64 `json:"id"`
	Action string `json:"action"`
	Detail string `json:"detail"`
}
