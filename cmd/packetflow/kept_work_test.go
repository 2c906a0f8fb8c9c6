package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// runWriter runs a write job on gpu-box to its end.
func runWriter(w *world.World, command string, flags ...string) world.Result {
	workflow(w, "write", shell(command)+"\nallow_write = true")
	return w.OK(append(onBox("write"), flags...)...)
}

func prune(w *world.World, flags ...string) world.Result {
	return w.Run(append([]string{"workflows", "prune", "--computer", world.Computer, "--yes"}, flags...)...)
}

func TestSyncedWorkOutlivesACollectionOfTheClone(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	w.Git(w.Repo, "checkout", "--quiet", "-b", "topic")
	w.Write("topic.txt", "only on the branch\n")
	w.Git(w.Repo, "add", ".")
	w.Git(w.Repo, "commit", "--quiet", "--message=Add a topic")
	w.Git(w.Root, "fetch", "--quiet", w.Repo, "topic:topic")
	runWriter(w, "echo more >>topic.txt", "--sync")

	w.Git(w.Root, "branch", "-D", "topic")
	w.Git(w.Root, "gc", "--quiet", "--prune=now")
	expect(t, w.Run("workflows", "diff", "last"), 0, "+more")
	w.OK("workflows", "apply", "last")
	expectFile(t, filepath.Join(w.Repo, "topic.txt"), "only on the branch\nmore\n")
}

func TestWorkThatItsUserMayNotRead(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{SSH: sshd.Options{Unprivileged: true}})
	const lockAway = "mkdir out; echo 1 >out/f; echo 2 >g; echo 3 >src/add.sh; chmod 000 out g src ."
	expect(t, runWriter(w, lockAway), 0, "was made readable", "g, out, src")
	expect(t, prune(w), 0, "its work was never fetched")
	w.OK("workflows", "apply", "last")
	for path, want := range map[string]string{"out/f": "1\n", "g": "2\n", "src/add.sh": "3\n"} {
		expectFile(t, filepath.Join(w.Repo, path), want)
	}

	// What is closed after the job's end is in no commit, and git cannot see it.
	late := filepath.Join(world.JSON[api.Run](w, "workflows", "show", "last").Jobs[0].Worktree, "late")
	if err := os.Mkdir(late, 0); err != nil {
		t.Fatal(err)
	}
	expect(t, prune(w), 0, "it has files that are in no commit", "late (may not be read)")
	if err := os.Remove(late); err != nil {
		t.Fatal(err)
	}
	expect(t, prune(w), 0, "Removed 3 items")
}

func TestAnIgnoredFileIsAJobsOnlyProduct(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	w.Write(filepath.Join(w.Root, ".git", "info", "exclude"), "runs\n")
	const named = "runs/ckpt (8 B)"
	expect(t, runWriter(w, "mkdir runs; echo weights >runs/ckpt"), 0, named)
	worktree := world.JSON[api.Run](w, "workflows", "show", "last").Jobs[0].Worktree

	expect(t, w.Run("workflows", "diff", "last"), 0, "changed no file that git tracks", named, worktree)
	expect(t, w.Run("workflows", "apply", "last"), 0, "Nothing to apply", named, worktree)
	expect(t, prune(w), 0, "only there: "+named, "is kept")
	expectFile(t, filepath.Join(worktree, "runs", "ckpt"), "weights\n")
	expect(t, prune(w, "--force"), 0, named, "Removed 3 items")
}

// loseWriter kills the agent under a write job that has written half.txt, and returns the job's id.
func loseWriter(t *testing.T, w *world.World, flags ...string) string {
	const writes = "\nallow_write = true"
	workflow(w, "write", shell("echo whole >whole.txt")+writes+then("half")+shell("echo half >half.txt; "+awaitGate)+writes)
	run := w.Start(append(onBox("write"), flags...)...)
	awaitGatekeeper(t, w)
	crashAgentThere(t, w)
	ended := run.Wait()
	all := world.JSON[api.Run](w, "workflows", "show", "last").Jobs
	lost := all[slices.IndexFunc(all, func(job api.Job) bool { return job.Unfinished })].ID
	expect(t, ended, 1, "--job "+lost)
	return lost
}

func TestALostJobsFilesBesideFinishedWork(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"own worktree": nil, "shared worktree": {"--shared-worktree"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t, world.Options{})
			lost := loseWriter(t, w, flags...)
			expect(t, w.Run("workflows", "diff", "last"), 0, "+whole", "--job "+lost)
			expect(t, w.Run("workflows", "diff", "last", "--job", lost), 0, "+half", "this work is unfinished")

			// They outlast the attempt that takes the lost one's place.
			openGateThere(w)
			w.OK("workflows", "resume", "last")
			if applied := world.JSON[api.Applied](w, "workflows", "apply", "last", "--job", lost); !applied.Unfinished {
				t.Errorf("it is not marked: %+v", applied)
			}
			expectFile(t, filepath.Join(w.Repo, "half.txt"), "half\n")
		})
	}
}

func TestALostJobsFilesAreTheRunsChange(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	workflow(w, "write", shell("echo half >half.txt; "+awaitGate)+"\nallow_write = true")
	w.OK("workflows", "run", "--computer", world.Computer, "--sync", "--detach", "write")
	awaitGatekeeper(t, w)
	crashAgentThere(t, w)
	expect(t, w.Run("workflows", "attach", "last"), 1, "died")
	w.OK("workflows", "stop", "last")

	expect(t, prune(w), 0, "it has unsaved edits")
	expect(t, w.Run("workflows", "diff", "last"), 0, "+half", "this work is unfinished")
	expect(t, prune(w), 0, "its work was never fetched")
	expect(t, w.Run("workflows", "apply", "last"), 0, "half.txt", "this work is unfinished")
	expectFile(t, filepath.Join(w.Repo, "half.txt"), "half\n")
	expect(t, prune(w), 0, "Removed 4 items")
	expect(t, w.Run("workflows", "diff", "last"), 2, "was pruned")
}
