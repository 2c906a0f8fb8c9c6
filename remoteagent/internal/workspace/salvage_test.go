package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func (c *computer) salvage(job string) *jobs.Change {
	c.t.Helper()
	change, err := c.Salvage(c.t.Context(), "wf_1", job)
	must(c.t, err)
	return change
}

func TestSalvage(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a; echo '*.log' >.gitignore")
	equal(t, "with no run", c.salvage("j1"), nil)
	lease := c.lose(specOf(root, "j1", jobs.ModeWorktree), `echo half >new; touch "$(git rev-parse --git-dir)/index.lock"`)
	equal(t, "a job that never started", c.salvage("j2"), nil)
	first := c.salvage("j1")
	equal(t, "files", c.files(root, *first), "A new")
	equal(t, "again", *c.salvage("j1"), *first)
	mentions(t, c.prune(jobs.Prune{Remove: true}), "worktree j1 its work was never fetched")

	// A job that was only thought to be lost ends as if nothing had happened.
	must(t, os.WriteFile(filepath.Join(lease.Place.Dir, "a"), []byte("b\n"), 0o666))
	ended, err := lease.Close(t.Context())
	must(t, err)
	equal(t, "at its end", c.files(root, *ended), "M a A new")
	equal(t, "after its end", *c.salvage("j1"), *ended)
	must(t, c.MarkFetched(t.Context(), "wf_1", ended.Commit))
	equal(t, "once fetched", c.prune(jobs.Prune{}), "worktree j1\nbranch j1\nref base")
}

func TestSalvageInTheSharedWorktree(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	c.lose(specOf(root, "j1", jobs.ModeSharedTurn), "echo 1 >one")
	equal(t, "in its turn", c.files(root, *c.salvage("j1")), "A one")
	c.lose(specOf(root, "j2", jobs.ModeSharedTurn), "echo 2 >two")
	c.job(specOf(root, "j3", jobs.ModeSharedTurn), "echo 3 >three")
	equal(t, "after later turns", c.files(root, *c.salvage("j1"))+", "+c.files(root, *c.salvage("j2")), "A one, A two")
	equal(t, "a job with no turn", c.salvage("j4"), nil)
	c.lose(specOf(root, "j5", jobs.ModeSharedWrite), "echo 5 >five")
	equal(t, "side by side", c.files(root, *c.salvage("")), "A five A three")
}
