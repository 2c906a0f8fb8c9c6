package workspace

import (
	"context"
	"errors"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestSharedTurns(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo 0 >a")
	turn := func(job, from, script string) (string, *jobs.Change) {
		spec := specOf(root, job, jobs.ModeSharedTurn)
		spec.Workspace.From = from
		return c.job(spec, script)
	}
	out, _ := c.job(specOf(root, "r1", jobs.ModeSharedRead), "cat a")
	equal(t, "a read before any write", out, "0")
	_, first := turn("j1", "", "echo 1 >a")
	out, failed := turn("j2", first.Commit, "cat a; echo bad >b")
	equal(t, "a later step", out, "1")
	out, retry := turn("j3", first.Commit, "ls; echo good >c")
	equal(t, "a retry", out, "a")
	equal(t, "the failed attempt", c.sh(root, "git show "+failed.Branch+":b"), "bad")
	equal(t, "the whole change", c.files(root, *retry), "M a A c")
	equal(t, "notices", c.heard(), "")

	lost := c.start(specOf(root, "j4", jobs.ModeSharedWrite))
	c.sh(lost.Place.Dir, "echo half >d")
	c.restart()
	out, _ = turn("j5", retry.Commit, "ls")
	equal(t, "after a resume", out, "a\nc")
	equal(t, "left over", c.sh(root, "git show packetflow/wf_1/before-j5:d"), "half")
}

func TestSharedWritersAreCommittedTogether(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo 0 >a")
	change, err := c.CommitShared(t.Context(), root, "wf_1")
	must(t, err)
	equal(t, "with no shared worktree", change, nil)

	open := c.start(specOf(root, "j1", jobs.ModeSharedWrite))
	c.job(specOf(root, "j2", jobs.ModeSharedWrite), "echo 2 >two")
	c.sh(open.Place.Dir, "echo 1 >one")
	_, err = open.Close(t.Context())
	must(t, err)
	change, err = c.CommitShared(t.Context(), root, "wf_1")
	must(t, err)
	equal(t, "files", c.files(root, *change), "A one A two")
	again, err := c.CommitShared(t.Context(), root, "wf_1")
	must(t, err)
	equal(t, "a repeated call", *again, *change)
}

func TestSharedSetupRunsOnceAndHoldsOthersBack(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`printf '[worktree]\nsetup = "echo x >>built"' >.packetflow.toml; echo built >.gitignore`)
	first, err := c.Open(t.Context(), specOf(root, "j1", jobs.ModeSharedRead), nil)
	must(t, err)
	equal(t, "setup may write", first.SetupPlace.Writable, true)
	equal(t, "the job may write", first.Place.Writable, false)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = c.Open(ended, specOf(root, "j2", jobs.ModeSharedWrite), nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("a job did not wait for setup: %v", err)
	}
	_, err = first.Close(t.Context()) // its setup failed
	must(t, err)
	c.job(specOf(root, "j3", jobs.ModeSharedWrite), "true")
	c.restart()
	out, _ := c.job(specOf(root, "j4", jobs.ModeSharedTurn), "cat built")
	equal(t, "runs of setup", out, "x")
}
