package deputies

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// KeepCommand is the agent's subcommand that runs Keep.
const KeepCommand = "keep-deputy"

const (
	firstPause = 50 * time.Millisecond
	maxPause   = time.Minute
	// panicked is the exit code of a Go program that has crashed.
	panicked = 2
)

// Keep is the parent of a deputy. It starts the deputy again whenever that is
// killed, crashes or asks for it, and returns when it has ended of its own
// accord. When ctx ends, the deputy is told to end too.
func (m Manager) Keep(ctx context.Context, deputy jobs.Deputy) error {
	pause := firstPause
	for {
		began := time.Now()
		err := m.runOnce(ctx, deputy)
		exit, exited := errors.AsType[*exec.ExitError](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case !exited || !slices.Contains([]int{-1, panicked, jobs.DeputyAgain}, exit.ExitCode()):
			return err
		case exit.ExitCode() == jobs.DeputyAgain || time.Since(began) > maxPause:
			pause = firstPause
		}
		log.Printf("the deputy ended (%v), and is started again", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
		pause = min(2*pause, maxPause)
	}
}

func (m Manager) runOnce(ctx context.Context, deputy jobs.Deputy) error {
	build, err := m.current(deputy)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, m.program(build), "serve",
		"--home", m.home(deputy.Name), "--build", build, "--state-dir", m.State, "--agent-build", m.Build)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd.Run()
}
