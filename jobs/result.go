package jobs

import (
	"encoding/json"
	"time"
)

// Status is the state of a job.
type Status string

// The states.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	// Lost is an outcome that nobody witnessed.
	Lost Status = "lost"
)

// Terminal reports whether a job in this state has ended.
func (s Status) Terminal() bool {
	return s == Completed || s == Failed || s == Cancelled || s == Lost
}

// Result is how a job ended.
type Result struct {
	Status Status `json:"status"`
	// Summary is the model's last text or the command's stdout. It is kept
	// when the job fails too.
	Summary string `json:"summary,omitempty"`
	// Value is the result that the controller accepted for Spec.Schema.
	Value json.RawMessage `json:"value,omitempty"`
	// Error is set unless the job completed.
	Error *Error `json:"error,omitempty"`
	// Commands are the last commands that the job ran; a shell job has one.
	Commands []Command `json:"commands,omitempty"`
	// Findings are set if the job had a Trial, and its command exited with an error.
	Findings *Findings `json:"findings,omitempty"`
	// Obstacle is set if the job's place seems to be why its command failed.
	Obstacle Obstacle `json:"obstacle,omitzero"`
	// Change is set for a job that had a worktree, however it ended.
	Change *Change `json:"change,omitempty"`
	// Outputs is set if the job has left any, however it ended.
	Outputs *Outputs `json:"outputs,omitempty"`
	// Away is how long the job waited for the controller to ask its model.
	Away time.Duration `json:"away,omitempty"`
}

// Failure is the result of a job that err ended.
func Failure(err error) Result {
	e := AsError(err)
	switch e.Code {
	case CodeCancelled:
		return Result{Status: Cancelled, Error: e}
	case CodeLost:
		return Result{Status: Lost, Error: e}
	}
	return Result{Status: Failed, Error: e}
}

// Command is a command that a job ran, and how it ended.
type Command struct {
	Text string `json:"text"`
	// Exit is -1 when Signal or a timeout ended the command.
	Exit   int    `json:"exit"`
	Signal string `json:"signal,omitempty"`
	// Tail is the end of its stdout and stderr together.
	Tail string `json:"tail,omitempty"`
}

// Change is work that the agent has committed on a branch.
type Change struct {
	Worktree string `json:"worktree"`
	Branch   string `json:"branch"`
	// Base is the run's base. It equals Commit when nothing changed.
	Base   string `json:"base"`
	Commit string `json:"commit"`
	// Stat and Preview are the bounded diffstat and diff from Base.
	Stat    string `json:"stat,omitempty"`
	Preview string `json:"preview,omitempty"`
	// Files are the changed paths, each ended by a NUL. It is set only if Preview
	// is cut and so cannot name them all, and has 256 KiB of them at the most.
	Files string `json:"files,omitempty"`
	// LeftOut names the largest files that are in Worktree and not in Commit,
	// such as ignored ones, if they are large or are all that was made.
	LeftOut string `json:"left_out,omitempty"`
	// Ignored names the largest of those that a check's copy lacks, whatever their size.
	Ignored string `json:"ignored,omitempty"`
	// Weakened names the files in which the change deletes, skips or empties
	// tests, or edits the check itself, each with what it does there.
	Weakened string `json:"weakened,omitempty"`
	// Unresolved names the files that still hold a conflict which the job was given.
	Unresolved string `json:"unresolved,omitempty"`
}
