// Package task is the contract between the agent's daemon, which owns a job,
// and the driver that does its work.
package task

import (
	"context"
	"io"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// Driver does one job's work. ctx ends on a cancel or timeout, and its cause
// is a *jobs.Error. The daemon then overrides the status, and it always adds
// the change, bounds the summary and journals the result.
type Driver func(ctx context.Context, t Task) jobs.Result

// Task is one running job, as its driver sees it. It is safe for concurrent use.
type Task interface {
	Spec() jobs.Spec
	Place() Place
	// TempDir is private to the job, and is removed when it ends.
	TempDir() string
	// StandIns maps each shared temp folder of which commands have their own, such
	// as /tmp, to the real folder that holds what they add to it.
	StandIns() map[string]string
	// Getenv reads the job's environment, hidden variables included.
	Getenv(name string) string
	// Confined reports whether commands run under the kernel's sandbox.
	Confined() bool

	// TimeLeft is what remains of Spec.Timeout, and zero once that has passed.
	TimeLeft() time.Duration
	// Overtime starts the job's clock again with more time, once the limit has
	// passed. Its context ends with that, or with a cancel. The job fails all the same.
	Overtime(more time.Duration) context.Context

	// Emit journals an event; it sets Seq and Time. If the journal cannot be
	// written, the job's context ends.
	Emit(event jobs.Event)
	// Ask journals a question and waits for its answer, with the job's clock
	// stopped. Answer.Error comes back as the error.
	Ask(ctx context.Context, question jobs.Question) (jobs.Answer, error)
	// Inbox has what the user says to the job while it runs.
	Inbox() *Inbox
	// PermitWrite applies the write permission to an edit that detail describes.
	PermitWrite(ctx context.Context, detail string) error
	// Run applies the shell, network and unconfined permissions, and runs a
	// command in the sandbox. When it returns, no descendant is left. A
	// command that ran gives no error, unless ctx ended it.
	Run(ctx context.Context, command Command) (Exit, error)
}

// Place is where a job works.
type Place struct {
	// Dir is the working folder.
	Dir string
	// Roots are the folders that tools may read. The first holds Dir.
	Roots []string
	// Linked are folders outside Roots that links in it may be read through.
	Linked []string
	// Writable says whether the job may change Roots[0].
	Writable bool
	// GitDir, if set, is the job's own git folder, which commands may write as they may Roots[0].
	GitDir string
	// Env is NAME=value pairs that commands need here.
	Env []string
	// State are packetflow's own folders, which may hold Roots.
	State   []string
	Outputs Outputs
	// Memory, if set, is a file in which tools keep what a conversation's next turn must know.
	Memory string
}

// Command is a process for Task.Run.
type Command struct {
	// Args[0] is looked up on the job's PATH.
	Args []string
	// Detail is what a permission question shows.
	Detail string
	// Stdin may be nil. Stdout and Stderr may be one writer.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout, if set, counts from when the command is permitted. Past it, Run
	// fails with context.DeadlineExceeded.
	Timeout time.Duration
	// Permitted, if set, is called once nothing is left to ask, just before the command starts.
	Permitted func()
	// ReadOnly keeps a write job's command from the job's files. Where the
	// sandbox can hold it to that, it needs no write permission.
	ReadOnly bool
	// Agent is set for a coding agent.
	Agent *Agent
}

// Agent is what a coding agent needs beyond any other command. It always has
// the network, and asks for no permission but to run unconfined: its driver
// must hold the rest of the policy.
type Agent struct {
	// Env adds NAME=value pairs.
	Env []string
	// State are its own folders, which it may write.
	State []string
	// Writes also lets it write what the job's commands may.
	Writes bool
}

// Exit is how a command ended. Code is -1 when a signal ended it.
type Exit struct {
	Code   int
	Signal string
}
