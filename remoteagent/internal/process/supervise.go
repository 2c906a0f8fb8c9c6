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
	"time"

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
	evicted := watchEviction()
	life, end := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer end()
	life, hangUp := context.WithCancel(life)
	defer hangUp()

	orders := make(chan func() report)
	go func() {
		defer hangUp()
		for stopLast := func() {}; ; {
			o, stdio, err := receive(control)
			stopLast()
			if errors.Is(err, errStop) {
				continue
			} else if err != nil {
				return
			}
			ctx, stop := context.WithCancel(life)
			stopLast = stop
			orders <- func() report { return o.carryOut(ctx, stdio) }
		}
	}()
	for {
		select {
		case <-life.Done():
			return nil
		case carryOut := <-orders:
			outcome := carryOut()
			outcome.Evicted = evicted()
			outcome.Free = outcome.Free && !outcome.Evicted && life.Err() == nil
			// If the daemon has died, there is nobody to tell.
			_ = json.NewEncoder(control).Encode(outcome)
		}
	}
}

// watchEviction returns a function that reports whether SIGTERM has come. The
// command may get its own first, and exit at once. But Slurm sends SIGCONT to
// every process beforehand, so after one it is worth a wait.
func watchEviction() func() bool {
	terminated, continued := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	signal.Notify(continued, syscall.SIGCONT)
	return func() bool {
		awaitSignals()
		if len(continued) == 0 {
			return len(terminated) > 0
		}
		<-continued
		select {
		case <-terminated:
			return true
		case <-time.After(2 * time.Second):
			return false
		}
	}
}

// awaitSignals returns once each signal that has come is in its channel, which signal.Stop waits for.
func awaitSignals() {
	spare := make(chan os.Signal, 1)
	signal.Notify(spare, syscall.SIGTERM)
	signal.Stop(spare)
}

func (o order) carryOut(ctx context.Context, stdio []int) report {
	o.Limits.adopt()
	restore := inviteOOMKiller()
	leader, err := o.Policy.Start(o.Path, o.Args, &syscall.ProcAttr{
		Dir:   o.Dir,
		Env:   append(o.Env, markVariable+"="+o.Mark),
		Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: o.Terminal},
	})
	restore()
	for _, fd := range stdio {
		_ = syscall.Close(fd)
	}
	if err != nil {
		return report{Exit: task.Exit{Code: -1}, Failure: fmt.Sprintf("cannot run %s in %s: %v", o.Path, o.Dir, err)}
	}

	defer enroll(listing(o.Roll, o.Mark), leader)()

	var exit task.Exit
	exited, childless := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(childless)
		reap(leader, func(status syscall.WaitStatus) {
			exit.Code = status.ExitStatus()
			if status.Signaled() {
				exit.Signal = unix.SignalName(status.Signal())
			}
			close(exited)
		})
	}()
	select {
	case <-exited:
	case <-ctx.Done():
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
