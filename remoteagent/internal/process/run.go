// Package process runs a command so that none of its descendants outlives it.
//
// Each command has a supervisor, which is this program run again. It reads an
// order from a socket, and ends the command's whole tree when the command exits
// or is stopped, or the socket closes. So the daemon's death ends the tree too.
package process

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// Subcommand is the argument with which the program must call Supervise.
const Subcommand = "supervise"

// Runner runs commands.
type Runner struct {
	// Self is the argv that runs this program again.
	Self []string
	// Idle may be nil, and then each command gets a new supervisor.
	Idle *Pool
}

// Command is a program and all that it runs with.
type Command struct {
	Path      string
	Args, Env []string
	Dir       string
	Policy    sandbox.Policy
	// Limits may be nil, and then the command has the daemon's.
	Limits *Limits
	// Mark lets Sweep find the command's processes.
	Mark string
	// Roll, if set, is a folder where the command is listed while it runs, for SweepRoll.
	Roll string
	// Stdin may be nil. Stdout and Stderr may be nil, or one writer.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, if set, is the command's own. It is joined to Stdin and Stdout, which must be set.
	Terminal *Terminal
}

// Run returns when the command and all of its descendants are gone. If ctx
// ended the command, the error is its cause.
func (r Runner) Run(ctx context.Context, c Command) (task.Exit, error) {
	killed := task.Exit{Code: -1}
	if ctx.Err() != nil {
		return killed, context.Cause(ctx)
	}
	stdio, err := openStreams(c)
	if err != nil {
		return killed, err
	}
	defer stdio.close()
	mark := c.Mark + "/" + rand.Text()
	o := order{Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir, Mark: mark, Roll: c.Roll, Policy: c.Policy, Limits: c.Limits}
	o.Terminal = c.Terminal != nil
	s, err := r.engage(o, stdio.theirs)
	if err != nil {
		return killed, fmt.Errorf("start a supervisor: %w", err)
	}
	stdio.closeTheirs()

	told := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(told)
		_, _ = s.control.Write([]byte{sayStop}) // if it fails, so does the report
	})
	var outcome report
	err = json.NewDecoder(s.control).Decode(&outcome)
	interrupted := !stop()
	if interrupted {
		<-told // so that it cannot stop the supervisor's next command
	}
	switch {
	case err != nil:
		s.dismiss()
		Sweep(mark)
		sweepListed(listing(c.Roll, mark))
		outcome = report{Exit: killed, Failure: fmt.Sprintf("the supervisor of %s died (%v)", c.Path, s.cmd.ProcessState)}
	case outcome.Free:
		r.Idle.put(s)
	default:
		go s.dismiss() // the tree is gone already
	}
	switch {
	case interrupted:
		return outcome.Exit, context.Cause(ctx)
	case outcome.Evicted:
		return outcome.Exit, jobs.Errorf(jobs.CodeLost, "%s was stopped from outside the job, as by a shutdown", c.Path)
	case outcome.Failure != "":
		return outcome.Exit, errors.New(outcome.Failure)
	}
	return outcome.Exit, nil
}
