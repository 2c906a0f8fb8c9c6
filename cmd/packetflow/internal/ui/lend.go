package ui

import (
	"io"

	tea "charm.land/bubbletea/v2"
)

// Lend puts the screens away and gives use the terminal, as it was before Run.
// No screen changes meanwhile. It must be called from another goroutine than theirs.
func (u *UI) Lend(use func()) {
	done := make(chan struct{})
	u.send(loan(func() {
		defer close(done)
		use()
	}))
	select {
	case <-done:
	case <-u.ctx.Done():
	}
}

// loan is a tea.ExecCommand that finds the terminal by itself.
type loan func()

var _ tea.ExecCommand = loan(nil)

func (l loan) Run() error {
	l()
	return nil
}

func (loan) SetStdin(io.Reader)  {}
func (loan) SetStdout(io.Writer) {}
func (loan) SetStderr(io.Writer) {}
