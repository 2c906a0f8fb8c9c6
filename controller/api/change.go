package api

import "github.com/packetflow/packetflow/jobs"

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
	// Stat is empty if the job changed nothing, or if its work was never committed.
	Stat string `json:"stat"`
	// Weakened is as in jobs.Change.
	Weakened string `json:"weakened,omitempty"`
}
