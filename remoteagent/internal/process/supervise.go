package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// The descriptors that a supervisor starts with.
const (
	fdStdin = 3 + iota
	fdStdout
	fdStderr
	fdControl
)

// Supervise is the whole life of a supervisor.
func Supervise() error {
	for fd := fdStdin; fd <= fdControl; fd++ {
		syscall.CloseOnExec(fd)
	}
	_ = syscall.SetNonblock(fdControl, true)
	control := os.NewFile(fdControl, "control")
	o, err := readOrder(control)
	if err != nil {
		return fmt.Errorf("read the command to supervise: %w", err)
	}
	stop := make(chan os.Signal, 2)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	evicted := make(chan os.Signal, 1)
	signal.Notify(evicted, syscall.SIGTERM)
	go func() {
		_, _ = io.Copy(io.Discard, control)
		stop <- syscall.SIGHUP
	}()
	outcome := o.carryOut(stop)
	signal.Stop(evicted) // which waits for a signal that is on its way
	outcome.Evicted = len(evicted) > 0
	// If the daemon has died, there is nobody to tell.
	_ = json.NewEncoder(control).Encode(outcome)
	return nil
}

func (o order) carryOut(stop <-chan os.Signal) report {
	adoptOrphans()
	restore := inviteOOMKiller()
	leader, err := o.Policy.Start(o.Path, o.Args, &syscall.ProcAttr{
		Dir:   o.Dir,
		Env:   append(o.Env, markVariable+"="+o.Mark),
		Files: []uintptr{fdStdin, fdStdout, fdStderr},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	restore()
	if err != nil {
		return report{Exit: task.Exit{Code: -1}, Failure: fmt.Sprintf("cannot run %s in %s: %v", o.Path, o.Dir, err)}
	}
	for fd := fdStdin; fd <= fdStderr; fd++ {
		_ = syscall.Close(fd)
	}

	var exit task.Exit
	exited, childless := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(childless)
		reap(leader, func(status syscall.WaitStatus) {
			if exit.Code = status.ExitStatus(); status.Signaled() {
				exit.Signal = unix.SignalName(status.Signal())
			}
			close(exited)
		})
	}()
	select {
	case <-exited:
	case <-stop:
	}
	endTree(leader, o.Mark, childless)
	select {
	case <-exited:
		return report{Exit: exit}
	default: // stuck in the kernel; it dies when it comes out
		return report{Exit: task.Exit{Code: -1, Signal: "SIGKILL"}}
	}
}

// reap collects children until there is none.
func reap(leader int, leaderExited func(syscall.WaitStatus)) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == leader:
			leaderExited(status)
			leader = 0
		}
	}
}
