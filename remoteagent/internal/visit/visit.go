// Package visit joins a user at the other end of the link to a shell.
package visit

import (
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// User is the two directions of a call of jobs.Sheller.
type User struct {
	Input  <-chan jobs.ShellInput
	Output func(jobs.ShellOutput) error
}

// Visit is one shell.
type Visit struct {
	User
	Runner process.Runner
	// Command lacks its streams.
	Command  process.Command
	Terminal *jobs.Terminal
	Place    jobs.ShellPlace
	// Gone is called as soon as no process is left, even if Output is stuck on a user who does not read.
	Gone func()
}

var errOverrun = errors.New("protocol error: more input than the shell's window allows")

// Run returns when the shell and all that it started have ended. Ending ctx hangs up.
func (v Visit) Run(ctx context.Context) (exit jobs.ShellExit, _ error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	s := &session{ctx: ctx, hangUp: hangUp, shown: make(chan jobs.ShellOutput), typed: make(chan []byte, jobs.ShellWindow+1)}
	stdin, keys := io.Pipe()
	defer stdin.Close()
	command := v.Command
	command.Stdin, command.Stdout, command.Stderr = stdin, writer{session: s}, writer{session: s, stderr: true}
	if v.Terminal != nil {
		terminal, err := process.OpenTerminal(v.Terminal.Columns, v.Terminal.Rows)
		if err != nil {
			return exit, err
		}
		defer terminal.Close()
		context.AfterFunc(ctx, terminal.HangUp)
		command.Terminal, s.terminal = terminal, terminal
	}
	go s.listen(v.Input)
	go s.feed(keys)

	ended := make(chan error, 1)
	go func() {
		defer v.Gone()
		s.show(jobs.ShellOutput{Opened: &v.Place})
		outcome, err := v.Runner.Run(ctx, command)
		exit.Code = outcome.Code
		if outcome.Signal != "" {
			exit.Code = 128 + int(unix.SignalNum(outcome.Signal))
		}
		if ctx.Err() != nil { // the hang-up may have been quicker than the stop
			err = context.Cause(ctx)
		}
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			return exit, err
		case item := <-s.shown:
			if err := v.Output(item); err != nil {
				hangUp(err)
			}
		}
	}
}

// session is what the goroutines of a Run share.
type session struct {
	ctx      context.Context
	hangUp   context.CancelCauseFunc
	terminal *process.Terminal
	shown    chan jobs.ShellOutput
	// typed has the input that the shell has yet to take, and then nil for its end.
	typed chan []byte
}

func (s *session) show(item jobs.ShellOutput) {
	select {
	case s.shown <- item:
	case <-s.ctx.Done():
	}
}

// listen never waits for the shell, so that a resize or a hang-up is heard at once.
func (s *session) listen(input <-chan jobs.ShellInput) {
	for {
		select {
		case <-s.ctx.Done():
			return
		case item, open := <-input:
			switch {
			case !open:
				s.hangUp(nil)
			case item.Resized != nil && s.terminal != nil:
				s.terminal.Resize(item.Resized.Columns, item.Resized.Rows)
			case len(item.Data) == 0 && !item.End:
			case len(s.typed) == cap(s.typed):
				s.hangUp(errOverrun)
			default:
				s.typed <- item.Data
			}
		}
	}
}

func (s *session) feed(keys io.WriteCloser) {
	defer keys.Close()
	for {
		select {
		case <-s.ctx.Done():
			return
		case data := <-s.typed:
			if len(data) == 0 {
				return
			}
			if _, err := keys.Write(data); err != nil {
				return
			}
			s.show(jobs.ShellOutput{Taken: true})
		}
	}
}

// writer is the shell's stdout or stderr.
type writer struct {
	*session
	stderr bool
}

func (w writer) Write(p []byte) (int, error) {
	if w.stderr {
		w.show(jobs.ShellOutput{Stderr: slices.Clone(p)})
	} else {
		w.show(jobs.ShellOutput{Stdout: slices.Clone(p)})
	}
	return len(p), nil
}
