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
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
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

func named(s present.Style, run api.RunSummary) string {
	return s.Bold(present.Line(run.Workflow)) + " " + s.Accent(present.Line(run.ID))
}

// needs says what a run wants of the user. It is empty if nothing.
func needs(s present.Style, run api.Run) string {
	if run.Status != api.Running || !slices.Contains([]api.Waiting{api.OnPermission, api.OnLogin, api.OnKey}, run.WaitingOn) {
		return ""
	}
	return s.Warn("? ") + named(s, run.RunSummary) + " " + s.Warn(present.HoldupOnScreen(run)) + "\n"
}

// confirmation notices the end of a hand-off that no command waited for, since the link was down.
type confirmation struct{ awaited bool }

// came reports whether the run's computer has confirmed such a hand-off just now.
func (c *confirmation) came(run api.Run) bool {
	was := c.awaited
	c.awaited = run.HandingOff && (was || run.WaitingOn != "")
	return was && run.Status == api.Running && present.HandedOff(run.RunSummary)
}

// confirmed tells of that.
func confirmed(s present.Style, run api.Run) string {
	return named(s, run.RunSummary) + " is handed off.\n" + s.Custody(run, nil)
}

// reopened says which stored conversation goes on.
func reopened(s present.Style, conversation api.Conversation) string {
	what := "Going on with " + s.Accent(present.Line(conversation.ID))
	if conversation.Parent != "" {
		what += ", a fork of " + present.Line(conversation.Parent)
	}
	return s.Join(what, s.Faint(present.Count(len(conversation.Turns), "turn"))) + "\n"
}
