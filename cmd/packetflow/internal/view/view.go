// Package view is the Workflow View: a project's runs, one run's jobs, and one
// job's transcript, each live, with the keys that act on them.
package view

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// view is what its screens share.
type view struct {
	ui     *ui.UI
	client client.Client
	// ctx ends when the view is left. Actions use it, so they outlast a screen.
	ctx  context.Context
	root ui.Screen
	// starter is how a run is started from where the view was opened.
	starter string

	// news stands in for the line of help until the next key.
	news ui.Render
	// busy counts the work that is under way.
	busy int
}

// Run shows the view on the terminal until the user leaves it.
func Run(ctx context.Context, controller client.Client, all, color bool) error {
	return ui.Run(ctx, color, func(u *ui.UI) ui.Screen { return newView(u, controller, all, "packetflow workflows run") })
}

// Push opens the view over a session, and in it the run, if one is given.
func Push(u *ui.UI, controller client.Client, all bool, run *api.Run) {
	list := newView(u, controller, all, "/workflows run")
	u.Push(list)
	if run != nil {
		list.open(*run)
	}
}

func newView(u *ui.UI, controller client.Client, all bool, starter string) *runList {
	controller.Prompt, controller.Notice = u.Prompt, nil
	list := &runList{view: &view{ui: u, client: controller, starter: starter}, all: all}
	list.root = list
	return list
}

// key handles the keys that every screen has, and returns any other.
func (v *view) key(screen ui.Screen, msg tea.Msg) string {
	press, ok := msg.(tea.KeyPressMsg)
	if !ok {
		return ""
	}
	if v.busy == 0 {
		v.news = nil
	}
	switch key := press.String(); key {
	case "q", "ctrl+c":
		v.ui.Close(v.root)
	case "esc":
		v.ui.Close(screen)
	case "left", "h", "backspace":
		if screen != v.root {
			v.ui.Close(screen)
		}
	case "?":
		if page, ok := screen.(*page); ok && page.isHelp {
			v.ui.Close(screen)
		} else {
			v.ui.Push(v.help())
		}
	default:
		return key
	}
	return ""
}

// title is the top line: the way to this screen, and a note at the right.
func title(f *ui.Frame, note string, path ...string) string {
	line := " " + f.Bold("Workflows")
	for _, part := range path {
		line += f.Faint(" › ") + part
	}
	return f.Ends(line, note)
}

// footer is the bottom of a screen: news if there is any, or else its keys.
func (v *view) footer(f *ui.Frame, hints ...ui.Hint) []string {
	switch {
	case f.Covered:
		return nil
	case v.news == nil:
		return []string{f.Hints(append(hints, ui.Hint{Key: "?", Does: "keys"})...)}
	case v.busy > 0:
		return []string{" " + f.Spin() + " " + v.news(f.Style)}
	}
	lines := ui.Wrap(present.Indent(v.news(f.Style), " "), f.Width-1)
	return lines[:min(len(lines), f.Height/3)]
}

// pollPace is how long the view waits before it asks the controller again.
const pollPace = time.Second

// pause waits for pollPace, and reports whether ctx goes on.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollPace):
		return true
	}
}

// open shows a run.
func (v *view) open(run api.Run) {
	screen := &runScreen{view: v}
	screen.run.set(run)
	v.ui.Push(screen)
}
