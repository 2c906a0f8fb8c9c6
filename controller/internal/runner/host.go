package runner

import (
	"context"
	"encoding/json"
)

// Host does what a script asks for. Its methods are called one at a time, in
// the order in which the script acted, and never after Run has returned. They
// hold the script up, so anything slow belongs in a Wait.
type Host interface {
	// These four register a call. ctx is the one given to Run, which
	// never cancels it. An error, here or from the Wait, is thrown into the
	// script unless it is marked with Fatal.
	Agent(ctx context.Context, call Call) (Wait, error)
	Workflow(ctx context.Context, call Call) (Wait, error)
	Verify(ctx context.Context, call Call) (Wait, error)
	Deliver(ctx context.Context, call Call) (Wait, error)

	// ExpectCalls announces that the script may make so many more calls. An error ends it.
	ExpectCalls(count, line int) error
	// MarkFailed gives a reason why the script, which goes on, has not done its work.
	MarkFailed(reason string)

	// Phase reports a phase() call. Branches may be in different phases at
	// once: Call.Phase says which one a call belongs to.
	Phase(title string)
	Log(message string)
	// Dropped reports that the branch of parallel() or pipeline() at path
	// became null. err is an *Error.
	Dropped(path string, err error)
	// Budget is asked each time the script reads it. A nil total is no limit.
	Budget() (total *int64, spent int64)
}

// Wait blocks until a call ends, and returns its value as JSON; empty is null,
// and from an agent() says that it has failed.
// Each Wait is called exactly once, on a goroutine of its own, and may outlive Run.
type Wait func() (json.RawMessage, error)

// Call is one call of agent(), workflow(), verify() or deliver(), not yet validated.
type Call struct {
	// Index counts the script's calls from 0, in the order they were made.
	Index int `json:"index"`
	// Path places the call among the fan-outs, as in "parallel#1[3]/agent#2":
	// the second agent() of the fourth branch of the first parallel(). It does
	// not depend on the order in which those branches finish.
	Path string `json:"path"`
	// Phase is the last phase() of the call's branch, or the one it began in.
	Phase string `json:"phase,omitempty"`
	Line  int    `json:"line"`
	// Subject is the first argument, such as the prompt, and Options the second,
	// which for a workflow is its args. Each is nil where the script gave undefined.
	// A handle that is delivered, or is in the option "from", has only its id.
	Subject json.RawMessage `json:"subject,omitempty"`
	Options json.RawMessage `json:"options,omitempty"`
}

// Fatal marks a Host's error as one that the script never sees, so it can be
// neither caught nor turned into null. Run returns the error with its mark,
// which carries it through the script around a nested workflow too.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }
