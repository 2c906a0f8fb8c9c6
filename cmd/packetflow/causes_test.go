package main

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestAFailureTellsItsCause(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	says := func(result world.Result, text string) int { return strings.Count(result.Stdout+result.Stderr, text) }

	// The gist is the telling line, and a resume does not tell of the failure again.
	workflow(w, "train", shell(`test -e "$HOME/freed" && exit
printf 'Traceback (most recent call last):\n  File "a.py"\nRuntimeError: CUDA out of memory\n'; exit 1`))
	expect(t, w.Run("workflows", "run", "train"), 1, "· exit 1: RuntimeError: CUDA out of memory")
	w.Write(filepath.Join(w.Home, "freed"), "")
	if resumed := w.OK("workflows", "resume", "last"); says(resumed, "✗") > 0 || says(resumed, "✓ [main] train") != 1 {
		t.Error(resumed)
	}

	workflow(w, "sweep", shell("mkdir runs"))
	expect(t, w.Run("workflows", "run", "sweep"), 1, "this job is read-only", "allow_write = true")

	saveScript(w, "hopeless", `return (await pipeline([1, 2], () => sh("exit 1"), (found) => sh("echo " + found))).filter(Boolean)`)
	expect(t, w.Run("workflows", "run", "hopeless", "--on-agent-error", "null"), 0, "! hopeless completed", "warning: every job failed")
	expect(t, w.Run("workflows", "runs", "--limit", "1"), 0, "! completed, every job failed")

	// Following the advice mends a check that misses an ignored folder.
	workflow(w, "check", "allow_write = true\n"+shell("echo more >> greeting.txt")+judgedBy("shell", "sh", "cat data/rows.csv", 2))
	w.Write(".gitignore", "data/\n")
	w.Write("data/rows.csv", "1\n")
	check := []string{"workflows", "run", "--computer", "gpu-box", "check"}
	expect(t, w.Run(append(check, "--sync")...), 1, "A sync sends no such file: copy it into", "on the machine that you sync from")
	w.Write(filepath.Join(w.Root, ".gitignore"), "data/\n")
	w.Write(filepath.Join(w.Root, "data", "rows.csv"), "1\n")
	expect(t, w.Run(check...), 1, "attempt 2 of 3 did not pass", "/project/.packetflow.toml on gpu-box", `link = ["data"]`)
	w.Write(filepath.Join(w.Root, ".packetflow.toml"), "[worktree]\nlink = [\"data\"]\n")
	w.OK(check...)
}

func TestTheViewAndTheSessionLogInAgain(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	run, open := gated(t, w, w.Start)
	run.Signal(syscall.SIGHUP)
	run.Wait()
	setPassphrase(t, w, "lantern")
	// Only the controller's memory has the passphrase.
	logOut := func() {
		w.OK("controller", "stop")
		w.Await("last", "the run to need a login", func(run api.Run) bool { return run.WaitingOn == api.OnLogin })
	}

	logOut()
	v := openWindow(t, w, "workflows")
	v.see("needs login")
	v.press(terminal.Enter, "p log in")
	v.press("p", "assphrase for")
	v.enter("lantern", "logged in to gpu-box", "not:needs login")
	v.press("q")
	v.exits(0)

	logOut()
	open()
	s := openSession(t, w)
	s.see("needs login", "/workflows attach")
	s.enter("/workflows attach last", "assphrase for")
	s.enter("lantern", "✓ completed", "through")
	if strings.Contains(v.Written()+s.Written(), "lantern") {
		t.Error("the passphrase reached the screen")
	}
}
