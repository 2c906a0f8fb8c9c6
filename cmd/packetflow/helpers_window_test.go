package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// window is packetflow in a terminal of 80x24, as a user sees it.
type window struct {
	*terminal.Terminal
	t testing.TB
}

func openWindow(t testing.TB, w *world.World, args ...string) window {
	t.Helper()
	opened, err := terminal.Start(w.Command(args...), 80, 24)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	return window{opened, t}
}

// openSession returns once the prompt is there.
func openSession(t testing.TB, w *world.World, args ...string) window {
	t.Helper()
	session := openWindow(t, w, args...)
	session.see(emptyPrompt)
	return session
}

const (
	emptyPrompt = "type / for commands"
	// jobsHeading shows that the view has read a run's jobs. The run's own row comes sooner.
	jobsHeading = "PHASE, STEP, JOB"
)

// see waits for one screen with all the texts, and none of those marked "not:".
func (w window) see(texts ...string) string {
	w.t.Helper()
	screen, err := w.Await(func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool {
			text, absent := strings.CutPrefix(text, "not:")
			return strings.Contains(screen, text) == absent
		})
	})
	if err != nil {
		w.t.Fatalf("waiting for %q, %v", texts, err)
	}
	return screen
}

// press types keys, and then waits as see does.
func (w window) press(keys string, texts ...string) string {
	w.t.Helper()
	if err := w.Type(keys); err != nil {
		w.t.Fatal(err)
	}
	return w.see(texts...)
}

func (w window) enter(line string, texts ...string) string {
	w.t.Helper()
	return w.press(line+terminal.Enter, texts...)
}

func (w window) resize(width, height int, texts ...string) string {
	w.t.Helper()
	if err := w.Resize(width, height); err != nil {
		w.t.Fatal(err)
	}
	return w.see(texts...)
}

func (w window) exits(want int) {
	w.t.Helper()
	if code, err := w.Wait(); err != nil || code != want {
		w.t.Fatalf("exit code %d, want %d: %v\n%s", code, want, err, w.Text())
	}
}
