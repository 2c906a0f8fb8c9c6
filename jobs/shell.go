package jobs

import (
	"context"
	"time"
)

// Sheller opens shells for the user where jobs work.
type Sheller interface {
	// Shell runs one, and returns when it and all that it started have ended. It
	// takes what the user does from input, and calls output from one goroutine at a
	// time. Ending ctx, or closing input, hangs up. A shell cannot be picked up
	// again, so a cut link ends it, with CodeUnreachable.
	Shell(ctx context.Context, shell Shell, input <-chan ShellInput, output func(ShellOutput) error) (ShellExit, error)
}

// ErrShellCut ends a shell whose link was cut.
var ErrShellCut = Errorf(CodeUnreachable, "the link to the shell was cut")

// Shell asks for a shell in the folder of a job that has started.
type Shell struct {
	Job string `json:"job"`
	// Node and Dir are the job's, as its EventStarted gave them.
	Node string `json:"node,omitempty"`
	Dir  string `json:"dir"`
	// Spec has the job's workspace, permissions and complete environment. They
	// count once the job has ended, since the agent then remembers none of them.
	Spec Spec `json:"spec"`
	// Command, if set, is run by the shell in place of a dialogue with the user.
	Command string `json:"command,omitempty"`
	// Terminal is nil for a shell whose three streams are pipes.
	Terminal *Terminal `json:"terminal,omitempty"`
	// NoSandbox runs the shell outside the job's sandbox.
	NoSandbox bool `json:"no_sandbox,omitempty"`
	// Notes join those of ShellPlace if the job has ended, and say what Spec lacks.
	Notes []string `json:"notes,omitempty"`
}

// Terminal describes the user's terminal.
type Terminal struct {
	// Name is the value of TERM.
	Name    string `json:"name,omitempty"`
	Columns int    `json:"columns"`
	Rows    int    `json:"rows"`
}

// The rules of a shell's input.
const (
	// ShellWindow is how many inputs with Data may be on their way before one is
	// Taken. Nothing between the two ends then ever waits for the shell to read, so
	// a hang-up always gets through.
	ShellWindow = 32
	// ShellPulse is how often the user's side sends an input, an empty one if need be.
	// After ShellSilence without any, the computer takes the link for cut.
	ShellPulse   = 5 * time.Second
	ShellSilence = time.Minute
)

// ShellInput is one thing that the user did. At most one field is set.
type ShellInput struct {
	Data []byte `json:"data,omitempty"`
	// End says that no more Data will come.
	End bool `json:"end,omitempty"`
	// Resized is the terminal with its new size.
	Resized *Terminal `json:"resized,omitempty"`
}

// ShellOutput is one thing that a shell did. One field is set.
type ShellOutput struct {
	// Opened comes first, and once.
	Opened *ShellPlace `json:"opened,omitempty"`
	// Stdout is also all that a terminal shows.
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	// Taken says that the Data of one input has been passed to the shell.
	Taken bool `json:"taken,omitempty"`
}

// ShellPlace is where a shell has opened.
type ShellPlace struct {
	Node string `json:"node"`
	Dir  string `json:"dir"`
	// Notes say, a sentence each, what the user cannot count on there.
	Notes []string `json:"notes,omitempty"`
}

// ShellExit is how a shell ended.
type ShellExit struct {
	// Code is 128 and the signal's number if a signal ended it.
	Code int `json:"code"`
}
