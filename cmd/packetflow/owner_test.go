package main

// A run has one owner: stop, resume and prune cannot get past each other, from
// this laptop or from another.

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// onceMended fails until ~/mended exists, and then leaves an effect.
const onceMended = `test -e ~/mended && cat greeting.txt >> ~/effects/log`

// withSlowGit gives gpu-box a git that slowResume can hold up.
func withSlowGit(t *testing.T, w *world.World) {
	t.Helper()
	git := filepath.Join(w.Box.Home, "bin", "git")
	w.Write(filepath.Join(w.Box.Home, ".profile"), "PATH=$HOME/bin:$PATH\n")
	writeProgram(t, git, `#!/bin/sh
if mv ~/hold ~/held 2>/dev/null; then
	while [ -e ~/held ]; do sleep 0.05; done
fi
PATH=/usr/bin:/bin exec git "$@"
`)
}

// slowResume starts a resume, and returns while that is looking at the run's
// folder on gpu-box, where it stays until release.
func slowResume(t *testing.T, w *world.World, id string) (resume *world.Process, release func()) {
	t.Helper()
	held := filepath.Join(w.Box.Home, "held")
	release = func() { _ = os.Remove(held) }
	t.Cleanup(release)
	w.Write(filepath.Join(w.Box.Home, "mended"), "")
	w.Write(filepath.Join(w.Box.Home, "hold"), "")
	resume = w.Start("workflows", "resume", id)
	rig.Eventually(t, "the resume to be held up", func() bool { return onDisk(held) })
	return resume, release
}

// pruneBox prunes gpu-box, and returns what became of a run's synced copy.
func pruneBox(t *testing.T, w *world.World, run api.Run, flags ...string) jobs.Leftover {
	t.Helper()
	args := append([]string{"workflows", "prune", "--computer", world.Computer, "--yes"}, flags...)
	found := world.JSON[[]jobs.Leftover](w, args...)
	i := slices.IndexFunc(found, func(left jobs.Leftover) bool { return left.Run == run.ID && left.Kind == jobs.LeftoverSynced })
	if i < 0 {
		t.Fatalf("the synced copy of %s is not among %+v", run.ID, found)
	}
	return found[i]
}

// expectSpared checks that not even a forced prune touches a run's synced copy.
func expectSpared(t *testing.T, w *world.World, run api.Run) {
	t.Helper()
	for _, flags := range [][]string{nil, {"--force"}} {
		left := pruneBox(t, w, run, flags...)
		if left.Removed || left.Kept != "its run is not over" || !onDisk(filepath.Join(run.Root, "greeting.txt")) {
			t.Fatalf("prune %v did not spare the synced copy: %+v", flags, left)
		}
	}
}

func TestAStopCallsASlowResumeOff(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]api.RunStatus{"script": api.Paused, "toml": api.Failed} {
		t.Run(string(status), func(t *testing.T) {
			t.Parallel()
			w := world.New(t, world.Options{Config: mayLeaveEffects})
			log := effects(w)
			withSlowGit(t, w)
			workflow(w, "toml", shell(onceMended))
			saveScript(w, "script", "return await sh(`"+onceMended+"`)")
			run := world.JSON[api.Run](w, "workflows", "run", "--computer", world.Computer, name)
			expectRun(t, run, status, "work 1 failed", "")

			resume, release := slowResume(t, w, run.ID)
			stop := w.Run("workflows", "stop", run.ID)
			release()
			expect(t, stop, 0, "is cancelled")
			expect(t, resume.Wait(), 130)
			for range 2 {
				expectRun(t, world.JSON[api.Run](w, "workflows", "attach", run.ID), api.Cancelled, "work 1 failed", "")
				w.OK("controller", "stop")
			}
			if got := readFile(t, log); got != "" {
				t.Errorf("the command ran after the stop: %q", got)
			}
		})
	}
}

func TestAPruneSparesARunThatIsBeingResumed(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Config: mayLeaveEffects})
	log := effects(w)
	withSlowGit(t, w)
	workflow(w, "toml", shell(onceMended))
	run := world.JSON[api.Run](w, "workflows", "run", "--computer", world.Computer, "--sync", "toml")
	expectRun(t, run, api.Failed, "work 1 failed", "")

	resume, release := slowResume(t, w, run.ID)
	expectSpared(t, w, run)
	release()
	expect(t, resume.Wait(), 0)
	if got := readFile(t, log); got != "hello\n" {
		t.Errorf("effects: %q", got)
	}
	if left := pruneBox(t, w, run); !left.Removed {
		t.Errorf("the copy of the completed run was kept: %+v", left)
	}
}

// expectPrunable waits until a prune removes the copy of a run that has ended.
// The computer may hear of that end a moment after the run's own laptop.
func expectPrunable(t *testing.T, w *world.World, run api.Run) {
	t.Helper()
	rig.Eventually(t, "the ended run's copy to be pruned", func() bool { return pruneBox(t, w, run).Removed })
	if onDisk(run.Root) {
		t.Errorf("%s is still there", run.Root)
	}
}

func TestAnotherLaptopsPruneSparesARunBetweenTwoSteps(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	other := w.SecondLaptop()
	workflow(w, "steps", shell(awaitGate)+then("read")+shell("cat greeting.txt"))
	run := world.JSON[api.Run](w, "workflows", "run", "--computer", world.Computer, "--sync", "--detach", "steps")
	awaitGatekeeper(t, w)

	thaw := w.Freeze()
	openGateThere(w)
	rig.Eventually(t, "the first step to end", func() bool { return gatekeepers(w) == 0 })
	expectSpared(t, other, run)
	thaw()

	expectResult(t, world.JSON[api.Run](w, "workflows", "attach", run.ID), `"hello\n"`)
	expectPrunable(t, other, run)
}

func TestAnotherLaptopsPruneSparesAPausedRun(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	other := w.SecondLaptop()
	run := runScript(w, "pauses", `await sh("true"); oops()`, "--computer", world.Computer, "--sync")
	expectPause(t, run, "exception", 2, "oops")

	// The computer remembers it with no laptop connected, and through its agent's restart.
	agent := world.JSON[api.ComputerStatus](w, "computers", "status", world.Computer).Agent.PID
	w.OK("controller", "stop")
	killAndWait(t, w, agent, syscall.SIGTERM)
	expectSpared(t, other, run)

	expect(t, w.Run("workflows", "stop", run.ID), 0, "is cancelled")
	expectPrunable(t, other, run)
}
