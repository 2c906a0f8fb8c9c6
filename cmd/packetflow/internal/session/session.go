// Package session is the interactive session: slash commands, runs in the
// background, and a conversation with the foreground agent. A terminal gets a
// screen, and any other input is read line by line.
package session

import (
	"context"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// Host is what a session needs of its process.
type Host struct {
	In io.Reader
	// FullScreen says that In and the App's Out are a capable terminal.
	FullScreen bool
	// Home is the folder that holds the history.
	Home string
}

// Interact is a cli.App's Interact.
func (h Host) Interact(ctx context.Context, app cli.App, opening cli.Opening) (int, error) {
	app.Interact, app.View, app.Interrupts, app.Client.Notice = nil, nil, nil, nil
	app.In = nil // the session reads it
	app.Out.InSession, app.Err.InSession = true, true
	if h.FullScreen {
		return 0, runScreen(ctx, app, opening, h.Home)
	}
	return runLines(ctx, app, opening, h.In)
}

// registered finds a remote session's computer, and does not connect to it.
func registered(ctx context.Context, controller client.Client) (api.Computer, error) {
	all, err := controller.Computers(ctx)
	if i := slices.IndexFunc(all, func(c api.Computer) bool { return c.Name == controller.Session }); i >= 0 {
		return all[i], nil
	} else if err != nil {
		return api.Computer{}, err
	}
	// The controller's refusal names the computers that there are.
	status, err := controller.ComputerStatus(ctx, controller.Session)
	return status.Computer, err
}

// isCommand tells a command from a message, which may begin with a path. The
// words that leave any other prompt need no slash.
func isCommand(line string) bool {
	line = strings.TrimSpace(line)
	name, ok := strings.CutPrefix(line, "/")
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name = name[:end]
	}
	return ok && !strings.Contains(name, "/") || line == "exit" || line == "quit"
}

// execute runs a command, and gives its exit code.
func execute(ctx context.Context, app cli.App, line string) int {
	words, err := split(strings.TrimPrefix(strings.TrimSpace(line), "/"))
	if err != nil {
		return app.Refuse(nil, err)
	}
	return app.Execute(ctx, words)
}
