package jobs

// Continuation says that a job goes on from one that has ended. A model's
// conversation comes apart from it, in Spec.History.
type Continuation struct {
	// Job is the earlier one.
	Job string `json:"job"`

	// Worktree, Base and Commit are as in the Change that it left. They are empty if it had none.
	Worktree string `json:"worktree,omitempty"`
	Base     string `json:"base,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Unsaved says that it belongs to the same run, and ended before it could commit
	// its files. They are taken as they stand, and Commit is only what it started at.
	Unsaved bool `json:"unsaved,omitempty"`

	// Remembers says that the job has the earlier one's conversation, and not only its files.
	Remembers bool `json:"remembers,omitempty"`
	// Session is a coding agent's own id for that conversation, and Dir the folder
	// in which it was held. An agent that cannot take it up is told Spec.History.
	Session string `json:"session,omitempty"`
	Dir     string `json:"dir,omitempty"`
}

// Snag says that a job may have failed because of what its conversation holds,
// so that going on with the conversation may only fail again.
type Snag string

// The snags.
const (
	// Stuck is a conversation that leads nowhere: the model loops or says nothing, or there is no room left.
	Stuck Snag = "stuck"
	// Refused is a request that the service would not take, which may have other causes too.
	Refused Snag = "refused"
)

// With returns the error with a snag.
func (e *Error) With(snag Snag) *Error {
	return &Error{Code: e.Code, Message: e.Message, Snag: snag}
}
