package workspace

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// prune returns a line for each leftover.
func (c *computer) prune(req jobs.Prune) string {
	c.t.Helper()
	list, err := c.Prune(c.t.Context(), req)
	must(c.t, err)
	var lines []string
	for _, item := range list {
		name := filepath.Base(item.Name)
		switch item.Kind {
		case jobs.LeftoverWorktree, jobs.LeftoverSynced, jobs.LeftoverCache:
			name = filepath.Base(filepath.Dir(item.Name))
			equal(c.t, "has a size", item.Size > 0, true)
			equal(c.t, item.Name+" is gone", !exists(item.Name), item.Removed)
		}
		reason, _, _ := strings.Cut(item.Kept, " /")
		lines = append(lines, strings.TrimSpace(fmt.Sprint(item.Kind, " ", name, " ", reason)))
	}
	return strings.Join(lines, "\n")
}

func TestPruneKeepsUnfetchedAndUnsavedWork(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a; echo '*.log' >.gitignore")
	must(t, c.MarkFetched(t.Context(), "wf_1", strings.Repeat("1", 40)))
	c.write(root, "empty", "true")
	must(t, c.MarkFetched(t.Context(), "wf_1", c.write(root, "fetched", "echo b >a; echo x >x.log").Commit))
	c.sh(root, "git branch mine "+c.write(root, "merged", "echo c >a").Commit)
	c.write(root, "unfetched", "echo d >a")
	c.sh(c.write(root, "unsaved", "true").Worktree, "echo e >new")
	const listing = `worktree empty
worktree fetched
worktree merged
worktree unfetched its work was never fetched
worktree unsaved it has unsaved edits
branch empty
branch fetched
branch merged
branch unfetched it is checked out in
branch unsaved it is checked out in
ref base other work of its run is kept`
	equal(t, "listing", c.prune(jobs.Prune{}), listing)
	equal(t, "kept", strings.Count(c.prune(jobs.Prune{Keep: []string{"wf_1"}, Remove: true, Force: true}), "its run is not over"), 11)
	equal(t, "removal", c.prune(jobs.Prune{Remove: true}), listing)
	const refs = "git for-each-ref --format='%(refname:short)' | tr '\n' ' '"
	equal(t, "refs", c.sh(root, refs), "main mine packetflow/wf_1/unfetched packetflow/wf_1/unsaved packetflow/wf_1/base")

	open := c.start(specOf(root, "running", jobs.ModeWorktree))
	equal(t, "with a job running", strings.Count(c.prune(jobs.Prune{Remove: true, Force: true}), "its run is not over"), 7)
	_, err := open.Close(t.Context())
	must(t, err)
	c.prune(jobs.Prune{Remove: true, Force: true})
	equal(t, "after force", c.prune(jobs.Prune{})+c.sh(root, refs+"; git worktree list | wc -l | tr -d ' '"), "main mine 1")
}

func TestPruneKeepsTheCacheOfASyncThatCameAfterItsListing(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	late := &pruning{Manager: there.Manager, req: jobs.Prune{Remove: true, Force: true}}
	synced, _ := here.syncTo(there, here.project("echo a >a"), "", "wf_1")
	must(t, late.pruneCache(t.Context(), filepath.Dir(borrowed(filepath.Join(synced, ".git")))))
	equal(t, "why it is kept", late.list[0].Kept, "a synced copy needs it")
	equal(t, "the copy's history", there.sh(synced, "git show HEAD:a"), "a")
}

func TestPruneSyncedCopies(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("echo a >a; git config user.name x")
	here.sh(dir, "echo new >new")
	synced, _ := here.syncTo(there, dir, "", "wf_1")
	change := there.write(synced, "j1", "echo b >a")
	equal(t, "unfetched", there.prune(jobs.Prune{Remove: true}), `worktree j1 its work was never fetched
branch j1 it is checked out in
synced synced other work of its run is kept
cache objects a synced copy needs it`)

	must(t, there.MarkFetched(t.Context(), "wf_1", change.Commit))
	there.sh(synced, "echo edit >a")
	mentions(t, there.prune(jobs.Prune{Remove: true}), "synced synced it has unsaved edits")
	there.sh(synced, "echo a >a")
	equal(t, "removal", there.prune(jobs.Prune{Remove: true}), "synced synced\ncache objects")
}

func TestPruneAfterTheRepositoryIsGone(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	c.write(root, "j1", "echo b >a")
	must(t, removeAll(root))
	mentions(t, c.prune(jobs.Prune{Remove: true}), "worktree j1 it may have unsaved edits, and git cannot tell")
	c.prune(jobs.Prune{Remove: true, Force: true})
	equal(t, "left", c.prune(jobs.Prune{}), "")
}

func TestWorkMergedInASyncedCopyIsStillUnfetched(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	synced, _ := here.syncTo(there, here.project("echo a >a"), "", "wf_1")
	there.sh(synced, "git branch mine "+there.write(synced, "j1", "echo b >a").Commit)
	mentions(t, there.prune(jobs.Prune{Remove: true}), "worktree j1 its work was never fetched")
}

func TestOneRunsWorkKeepsNoOtherRunsBase(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	c.write(root, "j1", "echo b >a")
	later := specOf(root, "j2", jobs.ModeWorktree)
	later.Run = "wf_2"
	c.job(later, "true")
	c.prune(jobs.Prune{Remove: true})
	equal(t, "bases", c.sh(root, "git for-each-ref --format='%(refname)' refs/packetflow"), "refs/packetflow/wf_1/base")
}
