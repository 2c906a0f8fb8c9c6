// Package cli is packetflow's commands. It reaches the world only through an
// App, so a shell and the interactive session run the very same code.
package cli

import (
	"context"
	"errors"
	"net"
	"os"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/client"
)

// App is what commands run against. It is not changed by running one, so
// several may run at once.
type App struct {
	// Client calls the controller. Its Prompt, if set, also asks the commands'
	// own questions.
	Client client.Client
	// DialRunning, if set, is Client.Dial, but fails with daemon.ErrNotRunning
	// where that would start a controller.
	DialRunning func(context.Context) (net.Conn, error)
	// Out takes what a command reports, and Err its progress and errors.
	Out, Err console.Stream
	// In, if set, is the input that a command may pass on.
	In *os.File
	// Lend, if set, takes the terminal from the screen that has it, while use runs.
	Lend func(use func())
	// Interrupts delivers each Ctrl-C. Ending Execute's context, in contrast,
	// only leaves: it cancels no run.
	Interrupts <-chan os.Signal
	// Interact, if set, holds a session until the user leaves, and gives its exit code.
	Interact func(context.Context, App, Opening) (int, error)
	// View, if set, shows the Workflow View, with all projects' runs or this one's.
	View func(ctx context.Context, controller client.Client, all bool) error
	// Session is set for commands typed in one. Hints then name slash commands.
	Session Session
	// Version is a release's. Without it, the module's is reported.
	Version string
}

// invocation is one command line being run.
type invocation struct {
	App
	// attached ends when the caller leaves. A command's own context also ends
	// at the first Ctrl-C.
	attached context.Context
	progress *console.Live
	json     bool
}

// Execute runs one command line, given without the program's name, reports any
// error, and returns the exit code.
func (a App) Execute(ctx context.Context, args []string) int {
	c := a.invoke(ctx)
	ctx, stop := c.untilInterrupt()
	defer stop()
	root := c.root()
	root.SetArgs(commandFirst(root, args))
	err := root.ExecuteContext(ctx)
	if err != nil && !errors.As(err, new(exitCode)) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	c.json = c.json || wantsJSON(args)
	return c.exit(err)
}

// Refuse reports err as the outcome of a command line that could not be run.
func (a App) Refuse(args []string, err error) int {
	c := a.invoke(context.Background())
	c.json = wantsJSON(args)
	return c.exit(err)
}

func (a App) invoke(ctx context.Context) *invocation {
	c := &invocation{App: a, attached: ctx, progress: &console.Live{Stream: a.Err}}
	c.Client.Notice = func(text string) { c.note(c.Worded(present.Line(text))) }
	return c
}

var errInterrupted = errors.New("interrupted")

// untilInterrupt gives a context that the next Ctrl-C ends.
func (c *invocation) untilInterrupt() (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(c.attached)
	go func() {
		select {
		case <-c.Interrupts:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
