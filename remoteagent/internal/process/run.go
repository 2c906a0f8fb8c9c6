// Package process runs a command so that none of its descendants outlives it.
//
// Each command has a supervisor, which is this program run again. It reads an
// order from a socket, and ends the command's whole tree when the command
// exits or the socket closes. So the daemon's death ends the tree as well.
package process

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// Subcommand is the argument with which the program must call Supervise.
const Subcommand = "supervise"

// Runner runs commands. Self is the argv that runs this program again.
type Runner struct{ Self []string }

// Command is a program and all that it runs with.
type Command struct {
	Path      string
	Args, Env []string
	Dir       string
	Policy    sandbox.Policy
	// Mark lets Sweep find the command's processes.
	Mark string
	// Stdin may be nil. Stdout and Stderr may be nil, or one writer.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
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
	supervisor, control, err := r.start(stdio.theirs)
	if err != nil {
		return killed, fmt.Errorf("start a supervisor: %w", err)
	}
	defer control.Close()
	stdio.closeTheirs()

	mark := c.Mark + "/" + rand.Text()
	var outcome report
	err = order{Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir, Mark: mark, Policy: c.Policy}.write(control)
	stop := context.AfterFunc(ctx, func() { _ = control.CloseWrite() })
	if err == nil {
		err = json.NewDecoder(control).Decode(&outcome)
	}
	interrupted := !stop()
	_ = supervisor.Process.Kill()
	_ = supervisor.Wait()

	if err != nil {
		Sweep(mark)
		outcome = report{Exit: killed, Failure: fmt.Sprintf("the supervisor of %s died (%v)", c.Path, supervisor.ProcessState)}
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

// start gives the supervisor the command's three streams, and then the socket.
func (r Runner) start(stdio []*os.File) (*exec.Cmd, *net.UnixConn, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer ours.Close()
	defer theirs.Close()
	control, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, err
	}

	cmd := exec.Command(r.Self[0], slices.Concat(r.Self[1:], []string{Subcommand})...)
	if r.Self[0] == "/proc/self/exe" {
		cmd.Args[0] = os.Args[0] // what ps shows
	}
	cmd.Env = []string{"GOMAXPROCS=2"}
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = append(slices.Clip(stdio), theirs)
	// Its own group spares it from a signal to the daemon's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		_ = control.Close()
		return nil, nil, err
	}
	return cmd, control.(*net.UnixConn), nil
}
