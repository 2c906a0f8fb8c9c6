package move_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestABranchIsTheUsersOwnCommit(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh-keygen")
	c := newComputer(t)
	dir := c.project("echo a >a")
	job, wrote := c.job(dir, jobs.ModeWorktree, "echo job >a")
	commit := func(name, request string) (move.Applied, error) {
		branch, err := move.NewBranch(t.Context(), dir, append(c.env, "GIT_DIR=/nowhere"), name, request)
		if err != nil {
			return move.Applied{}, err
		}
		req := move.ApplyRequest{Dir: dir, Root: dir, Run: "wf_1", Job: job, Change: *wrote.Change}
		return branch.Commit(t.Context(), c, c, req, func(files []string) string { return "Change " + files[0] })
	}
	_, err := commit("fix/a", "1")
	refused(t, err, "user.name and user.email")

	c.sh(dir, `git config user.name Me; git config user.email me@example.com; git branch taken/x
		git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey ~/key
		for hook in pre-commit reference-transaction; do printf '#!/bin/sh\nexit 1\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done`)
	for name, want := range map[string]string{
		"a b": "not a name", "-f": "not a name", "HEAD": "not a name", "x\x00": "not a name", "@{-1}": "not a name",
		"refs/heads/x": "full name", "packetflow": "prune", "taken": "beside", "taken/x/y": "beside", "taken/x": "exists",
		"fix/a": "could not sign",
	} {
		_, err := commit(name, "1")
		refused(t, err, want)
	}
	equal(t, "branches after refusals", c.sh(dir, "git branch --list 'fix/*'"), "")

	c.sh(dir, "ssh-keygen -q -t ed25519 -N '' -f ~/key")
	made, err := commit("fix/a", "1")
	must(t, err)
	equal(t, "commit", c.sh(dir, "git log --format='%H %an %ce %s' HEAD..fix/a; git cat-file commit fix/a | grep -c ^gpgsig; cat a"),
		made.Commit+" Me me@example.com Change a\n1\na")
	equal(t, "notices", strings.Join(made.Notices, "\n"), "your git hooks did not run for this commit: pre-commit")

	again, err := commit("fix/a", "1")
	must(t, err)
	equal(t, "the same request again", again.Commit, made.Commit)
	_, err = commit("fix/a", "2")
	refused(t, err, "exists")

	c.sh(dir, "rm .git/hooks/*; git checkout -q fix/a")
	nothing, err := commit("fix/b", "3")
	must(t, err)
	equal(t, "a branch for work that HEAD has", nothing.Branch+c.sh(dir, "git branch --list fix/b"), "")

	dir = filepath.Join(c.home, "unborn")
	c.sh(c.home, "git init -q unborn; cd unborn; git symbolic-ref HEAD refs/heads/main; echo mine >notes")
	c.env = append(c.env, "GIT_AUTHOR_NAME=Me", "GIT_COMMITTER_NAME=Me", "EMAIL=me@example.com")
	_, err = c.Prune(t.Context(), jobs.Prune{Remove: true})
	must(t, err)
	job, wrote = c.job(dir, jobs.ModeWorktree, "echo job >a")
	_, err = commit("main", "4")
	refused(t, err, "checked out")
	_, err = commit("first", "4")
	must(t, err)
	equal(t, "a first commit", c.sh(dir, "git log --format='%ae [%P]' --name-only first"), "me@example.com []\n\na")
}
