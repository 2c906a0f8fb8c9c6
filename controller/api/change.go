package api

import (
	"github.com/packetflow/packetflow/jobs"
)

// Selection is a ChangeRef that may also name the merge of several jobs' changes.
type Selection struct {
	ChangeRef
	// Jobs are named as Job is: by id, label or fan_out value.
	Jobs []string `json:"jobs,omitempty"`
	// AllPassed takes each write job that passed its verifier, or completed and had none.
	AllPassed bool `json:"all_passed,omitempty"`
}

// Apply asks for a change in the local checkout.
type Apply struct {
	Selection
	// Branch, if set, is a new branch that gets the change as one commit on HEAD,
	// and no file changes. Message replaces that commit's own.
	Branch  string `json:"branch,omitempty"`
	Message string `json:"message,omitempty"`
	// Conflicts writes conflict markers, where otherwise nothing would change.
	Conflicts bool `json:"conflicts,omitempty"`
	// ID tells this request from others, so that it may be repeated once it has
	// made its branch. If it is empty, Client.ApplySelection chooses one.
	ID string `json:"id,omitempty"`
}

// DiffStat says what each write job of a run changed.
type DiffStat struct {
	Run  string    `json:"run"`
	Jobs []JobStat `json:"jobs"`
	// Change is what a diff of the same selection shows. It is nil if there is no one such change.
	Change *Change `json:"change"`
	// Obstacle says why the selected jobs make no change, as when they conflict.
	Obstacle string `json:"obstacle,omitempty"`
}

// JobStat is one job of a DiffStat.
type JobStat struct {
	ID           string       `json:"id"`
	Label        string       `json:"label"`
	Attempt      int          `json:"attempt"`
	Status       jobs.Status  `json:"status"`
	Verification Verification `json:"verification"`
	// Paused is as in Job.
	Paused bool `json:"paused,omitempty"`
	// Stat is empty if the job changed nothing, or if its work was never committed.
	Stat string `json:"stat"`
	// Weakened is as in jobs.Change.
	Weakened string `json:"weakened,omitempty"`
}

// ChangeRef names a run's change. Without Job it is the run's own, else the
// one that passed, else that of the only completed write job.
type ChangeRef struct {
	RunRef
	Job string `json:"job,omitempty"`
}

// Change is the change that a ChangeRef chose.
type Change struct {
	Run          string       `json:"run"`
	Job          string       `json:"job,omitempty"`
	Verification Verification `json:"verification"`
	Branch       string       `json:"branch"`
	Base         string       `json:"base"`
	Commit       string       `json:"commit"`
	Stat         string       `json:"stat"`
	// Unfinished says that the work is as a job left it that did not complete.
	Unfinished bool `json:"unfinished,omitempty"`
	// Worktree, Weakened and LeftOut are as in jobs.Change.
	Worktree string `json:"worktree,omitempty"`
	Weakened string `json:"weakened,omitempty"`
	LeftOut  string `json:"left_out,omitempty"`
	// Merged counts the jobs of a Selection that were merged to make it.
	Merged int `json:"merged,omitempty"`
	// CheckedBy names the later steps or checks that ran on just this change, and gave it its Verification.
	CheckedBy string `json:"checked_by,omitempty"`
	// Lacks names the run's write jobs that failed, and whose work is not in it.
	Lacks string `json:"lacks,omitempty"`
	// Incomplete says that the run did not complete, after it delivered this or before all of its items had ended.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Applied is the outcome of applying a change here. With Conflict nothing
// was changed, and Files are those in conflict, unless Marked is set.
type Applied struct {
	Change
	// LocalBranch holds the work in the local repository.
	LocalBranch string   `json:"local_branch"`
	Files       []string `json:"files"`
	Conflict    bool     `json:"conflict"`
	// Marked are the files that hold conflict markers, as Apply.Conflicts asked.
	// Conflict is set too, and Files are all that changed.
	Marked []string `json:"marked,omitempty"`
	// Markable says of a conflict that changed nothing that such markers could show it.
	Markable bool `json:"markable,omitempty"`
	// LocalCommit is the commit that Apply.Branch asked for, if one was made.
	LocalCommit string `json:"local_commit,omitempty"`
}

// Prune lists what ended runs left on a computer, and with Remove removes it.
type Prune struct {
	Computer string `json:"computer,omitempty"`
	Remove   bool   `json:"remove,omitempty"`
	Force    bool   `json:"force,omitempty"`
}

// PruneRuns is Prune for some runs only. Without Computer it looks at the one that they share.
type PruneRuns struct {
	Prune
	// Runs are named as in RunRef.
	Runs []string `json:"runs,omitempty"`
}
