package jobs

import "context"

// Remark is a message from the user to a job that is running.
type Remark struct {
	// ID makes it safe to send again: a job takes each id once. The user message
	// that the job then reads has it as its Remark.
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Receipt is what became of a remark. The zero value says that the job is not at
// work: it has yet to start, or it has ended, and then only its transcript tells
// whether it read an earlier copy.
type Receipt struct {
	// Taken says that the job will not complete before it has read the remark.
	Taken bool `json:"taken,omitempty"`
	// AfterAnswer says that it cannot read one until it has answered its task.
	AfterAnswer bool `json:"after_answer,omitempty"`
	// Refusal is why a job that is at work would never read it.
	Refusal string `json:"refusal,omitempty"`
}

// Steerer brings remarks to running jobs.
type Steerer interface {
	// Steer gives a job a remark to read at its next turn. It is safe to repeat.
	Steer(ctx context.Context, job string, remark Remark) (Receipt, error)
}
