package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// parrot obeys the newest message, and can say all that the user has said.
func parrot(r model.Request) model.Reply {
	switch last := r.Messages[len(r.Messages)-1]; {
	case last.Role != jobs.RoleUser:
		return model.Reply{Text: "The calls are **done**."}
	case last.Text == "ponder":
		return model.Reply{Text: "Half a thought", Stall: true}
	case strings.HasSuffix(last.Text, "recap"):
		var said []string
		for _, m := range r.Messages {
			if m.Role == jobs.RoleUser {
				said = append(said, strings.ToUpper(m.Text))
			}
		}
		return model.Reply{Text: strings.Join(said, "+")}
	default:
		r.Turn, r.Prompt = 0, last.Text
		return obedient(r)
	}
}

func TestTheForegroundAgentOnAScreen(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: parrot})
	workflowThere(w, "count", shell("echo forty-$((1 + 1))"))
	greeting := func(want string) {
		t.Helper()
		if got, _ := os.ReadFile(filepath.Join(w.Root, "greeting.txt")); string(got) != want {
			t.Fatalf("greeting.txt holds %q, want %q", got, want)
		}
	}
	const idle = "not:esc interrupt"
	s := openSession(t, w, "--computer", "gpu-box")

	// A reply shows while it is written, and what is typed meanwhile is kept.
	s.enter("ponder", "Half a thought", "esc interrupt")
	s.enter("and then", "next: and then")
	s.press(terminal.Esc, "Interrupted.", "│ › and then", idle)
	s.press(terminal.CtrlC, emptyPrompt)

	const edit = `call edit_file {"path": "greeting.txt", "old": "hello", "new": "goodbye"}`
	s.enter("/new", "A new conversation")
	s.enter(edit, "The agent asks to change a file", "-hello", "+goodbye", "y allow")
	s.press("n", "The calls are done.", idle)
	greeting("hello\n")
	s.enter("/new", "not:The calls are done.")
	const more = `call write_file {"path": "more.txt", "content": "more"}`
	s.enter(terminal.BeginPaste+edit+"\r"+more+"\r"+`call shell {"command": "rm greeting.txt", "write": true}`+terminal.EndPaste,
		"a allow this turn's edits")
	s.press("a", "a command that may change files", "$ rm greeting.txt", "y allow", "not:this turn's edits")
	s.press("n", "The calls are done.", idle)
	greeting("goodbye\n")
	if w.Git(w.Root, "status", "--short", "more.txt") == "" {
		t.Error("the second edit was not made")
	}

	// The agent's runs land on the session's computer, and their results come back.
	s.enter("/new", "not:The calls are done.")
	s.enter(`call Workflow {"name": "count"}`, "count completed", "forty-2", idle)
	run := world.JSON[api.Run](w, "workflows", "last")
	if run.Computer != "gpu-box" {
		t.Errorf("the agent's run was on %s", run.Computer)
	}
	s.enter("/new", "not:forty-2")
	s.enter("/bring", "1 result attached")
	s.enter("recap", "with the result of "+run.ID, "FORTY-2", "not:result attached", idle)
}

func TestSessionsAreResumedAndForkedOnAScreen(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: parrot})
	const idle = "not:esc interrupt"
	s := openSession(t, w, "--computer", "gpu-box")
	s.enter("one", "You said: one", idle)
	s.enter("/fork", "a fork of cv_")
	s.enter("two", "You said: two", idle)
	s.enter("/sessions", "(this one) (fork) one")
	stored := world.JSON[[]api.Conversation](w, "sessions", "--computer", "gpu-box")
	if len(stored) != 2 {
		t.Fatalf("the sessions are %+v", stored)
	}
	fork, original := stored[0].ID, stored[1].ID
	expect(t, w.Run("sessions"), 0, fork, original)
	s.enter("/resume "+original, "Going on with "+original)
	s.enter("recap", "ONE+RECAP", idle)
	s.press(terminal.CtrlC, "ctrl+c again")
	s.press(terminal.CtrlC, "packetflow --resume "+original)
	s.exits(0)

	// The id alone finds the computer. A turn outlives its terminal.
	s = openSession(t, w, "--resume", fork)
	s.see("gpu-box", "You said: two", "2 turns")
	s.enter("ponder", "Half a thought")
	s.Close()
	s = openSession(t, w, "--computer", "gpu-box", "--resume", "last")
	s.see("› ponder", "esc interrupt")
	s.press(terminal.CtrlC, "Interrupted.", idle)

	expect(t, pipeTo(w, "/resume "+fork+"\n"), 2, "is on gpu-box")
	expect(t, pipeTo(w, "recap\n", "--computer", "local", "--fork", original), 0, "ONE+RECAP+RECAP")
	expect(t, w.Run("--resume", "cv_nothing"), 2, "cv_nothing")
}
