package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	// KeepSubcommand is the agent's subcommand that calls Keep.
	KeepSubcommand = "keep"
	// lastWords is how long a kept program has to exit by itself, once its owner has gone.
	lastWords = time.Second
)

// Keep runs a program on this process's own streams, and ends its whole tree when it
// exits or its owner goes. The owner holds the other end of a pipe at descriptor 3,
// which closes however the owner ends. The result is an exit status as a shell gives it.
func Keep(args []string) int {
	syscall.CloseOnExec(fdControl)
	adoptOrphans()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	mark := rand.Text()
	leader, err := startKept(args, mark)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 127
	}

	code := make(chan int, 1)
	exited, childless, abandoned := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(childless)
		reap(leader, func(status syscall.WaitStatus) {
			code <- shellStatus(status)
			close(exited)
		})
	}()
	go func() {
		defer close(abandoned)
		_, _ = os.NewFile(fdControl, "owner").Read(make([]byte, 1)) // nothing is ever written
		time.Sleep(lastWords)
	}()
	select {
	case <-exited:
	case <-abandoned:
	case <-signals:
	}
	endTree(leader, mark, childless)
	if len(code) == 0 { // stuck in the kernel; it dies when it comes out
		return 128 + int(syscall.SIGKILL)
	}
	return <-code
}

func startKept(args []string, mark string) (pid int, err error) {
	if len(args) == 0 {
		return 0, errors.New("no program is named")
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return 0, err
	}
	pid, err = syscall.ForkExec(path, args, &syscall.ProcAttr{
		Env: append(os.Environ(), markVariable+"="+mark), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", path, err)
	}
	return pid, nil
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
