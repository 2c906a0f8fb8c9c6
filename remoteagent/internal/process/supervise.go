package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// fdControl is the socket that a supervisor starts with.
const fdControl = 3

// Supervise is the whole life of a supervisor. It carries out one order at a
// time, until the socket closes or a signal comes.
func Supervise() error {
	file := os.NewFile(fdControl, "control")
	conn, err := net.FileConn(file)
	_ = file.Close()
	control, ok := conn.(*net.UnixConn)
	if !ok {
		return fmt.Errorf("a supervisor needs the daemon's socket: %w", err)
	}
	adoptOrphans()
	evicted := make(chan os.Signal, 1)
	signal.Notify(evicted, syscall.SIGTERM)
	life, end := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer end()
	life, hangUp := context.WithCancel(life)
	defer hangUp()

	orders := make(chan func() report)
	go func() {
		defer hangUp()
		for {
			o, stdio, err := receive(control)
			if err != nil {
				return
			}
			orders <- func() report { return o.carryOut(life, stdio) }
		}
	}()
	for {
		select {
		case <-life.Done():
			return nil
		case carryOut := <-orders:
			outcome := carryOut()
			awaitSignals()
			outcome.Evicted = len(evicted) > 0
			outcome.Free = outcome.Free && !outcome.Evicted && life.Err() == nil
			// If the daemon has died, there is nobody to tell.
			_ = json.NewEncoder(control).Encode(outcome)
		}
	}
}

// awaitSignals waits for a signal that is on its way to a channel, as Stop does.
func awaitSignals() {
	spare := make(chan os.Signal, 1)
	signal.Notify(spare, syscall.SIGTERM)
	signal.Stop(spare)
}

func (o order) carryOut(life context.Context, stdio []int) report {
	restore := inviteOOMKiller()
	leader, err := o.Policy.Start(o.Path, o.Args, &syscall.ProcAttr{
		Dir:   o.Dir,
		Env:   append(o.Env, markVariable+"="+o.Mark),
		Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	restore()
	for _, fd := range stdio {
		_ = syscall.Close(fd)
	}
	if err != nil {
		return report{Exit: task.Exit{Code: -1}, Failure: fmt.Sprintf("cannot run %s in %s: %v", o.Path, o.Dir, err)}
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
	case <-life.Done():
	}
	endTree(leader, o.Mark, childless)
	select {
	case <-childless:
		return report{Exit: exit, Free: true}
	default:
	}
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
