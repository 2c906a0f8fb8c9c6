package move_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func sync(here, there *computer, dir, root, run string) move.Synced {
	here.t.Helper()
	synced, err := move.Sync(here.t.Context(), here, there, move.SyncRequest{Dir: dir, Root: root, Run: run})
	must(here.t, err)
	return synced
}

// kept counts what a prune leaves behind.
func kept(c *computer) (count int) {
	c.t.Helper()
	list, err := c.Prune(c.t.Context(), jobs.Prune{Remove: true})
	must(c.t, err)
	for _, item := range list {
		if !item.Removed {
			count++
		}
	}
	return count
}

func TestSyncChangeDiffApplyAndPruneOverALinkThatBreaks(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("head -c 1000000 /dev/urandom >big; seq 20 >text")
	here.sh(dir, "echo mine >>text; echo new >new")

	there.cut(2, 300_000)
	synced := sync(here, there, dir, "", "wf_1")
	equal(t, "both cuts happened", there.cuts.Load() <= 0, true)
	_, read := there.job(synced.Root, jobs.ModeRead, "git status --porcelain")
	equal(t, "status", read.Summary, here.sh(dir, "git status --porcelain"))

	job, wrote := there.job(synced.Root, jobs.ModeWorktree, "echo job >>text; head -c 1000000 /dev/urandom >made; "+
		"git status --porcelain; git diff --stat text | wc -l | tr -d ' '")
	equal(t, "git in the sandbox", wrote.Summary, "M text\n?? made\n2")
	equal(t, "base", wrote.Change.Base, synced.Commit)
	equal(t, "kept before apply", kept(there), 4)

	var whole, patch bytes.Buffer
	must(t, move.Diff(t.Context(), there, synced.Root, *wrote.Change, &whole))
	there.cut(2, 300_000)
	must(t, move.Diff(t.Context(), there, synced.Root, *wrote.Change, &patch))
	equal(t, "the patch is whole", patch.Len() > 1_000_000 && bytes.Equal(patch.Bytes(), whole.Bytes()), true)

	there.cut(2, 300_000)
	req := move.ApplyRequest{Dir: dir, Root: synced.Root, Run: "wf_1", Job: job, Change: *wrote.Change}
	for _, files := range []string{"[made text]", "[]"} {
		applied, err := move.Apply(t.Context(), here, there, req)
		must(t, err)
		equal(t, "applied", outline(applied), "packetflow/wf_1/"+job+" "+files+" false []")
	}
	equal(t, "files", here.sh(dir, "cksum text made new"), there.sh(wrote.Change.Worktree, "cksum text made new"))
	equal(t, "kept after apply", kept(there), 0)

	_, err := move.Apply(t.Context(), here, there, req)
	equal(t, "apply after prune", jobs.CodeOf(err), jobs.CodeNotFound)
}

func TestSyncGivesUpOnALinkThatNeverLasts(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("head -c 1000000 /dev/urandom >big")
	there.cut(1000, 300_000)
	_, err := move.Sync(t.Context(), here, there, move.SyncRequest{Dir: dir, Run: "wf_1"})
	equal(t, "code", jobs.CodeOf(err), jobs.CodeUnreachable)
}

func TestSyncHealsWhenTheComputersCloneLosesObjects(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("echo a >a; echo b >b")
	there.sh(there.home, "git clone -q '"+dir+"' clone")
	root := filepath.Join(there.home, "clone")
	here.sh(dir, "echo 1 >>a")
	sync(here, there, dir, root, "wf_1")
	there.sh(root, "rm -rf .git; git init -q")
	here.sh(dir, "echo 2 >>a")
	equal(t, "files", there.sh(sync(here, there, dir, root, "wf_2").Root, "cat a b; git log --format=%s"), "a\n1\n2\nb\nfirst")
}

func outline(a move.Applied) string {
	return fmt.Sprintf("%s %v %v %v", a.Branch, a.Files, a.Conflict, a.Notices)
}

func TestALocalConflictKeepsTheOnlyCopyFromPrune(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project("echo a >a")
	job, wrote := c.job(dir, jobs.ModeWorktree, "echo job >a")
	c.sh(dir, "echo mine >a")
	req := move.ApplyRequest{Dir: dir, Root: dir, Run: "wf_1", Job: job, Change: *wrote.Change}
	applied, err := move.Apply(t.Context(), c, c, req)
	must(t, err)
	equal(t, "applied", outline(applied), wrote.Change.Branch+" [a] true []")
	equal(t, "kept", kept(c), 3)

	c.sh(dir, "git checkout -q a")
	_, err = move.Apply(t.Context(), c, c, req)
	must(t, err)
	equal(t, "content", c.sh(dir, "cat a"), "job")
	equal(t, "kept after apply", kept(c), 0)
}

func TestApplyNeedsARelatedClone(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	upstream := here.project("echo a >a; git add a; git commit -qm zero; echo b >b")
	there.sh(there.home, "git clone -q --depth 1 'file://"+upstream+"' clone; echo dirty >clone/b")
	root := filepath.Join(there.home, "clone")
	job, wrote := there.job(root, jobs.ModeWorktree, "echo job >a")
	req := move.ApplyRequest{Dir: there.project("echo other >other"), Root: root, Run: "wf_1", Job: job, Change: *wrote.Change}
	if _, err := move.Apply(t.Context(), here, there, req); err == nil || !strings.Contains(err.Error(), "shares no commit") {
		t.Errorf("in another project: %v", err)
	}
	req.Dir = upstream
	here.sh(upstream, "git commit -q --allow-empty -m ahead")
	_, err := move.Apply(t.Context(), here, there, req)
	must(t, err)
	equal(t, "content", here.sh(upstream, "cat a b"), "job\nb")
}

func TestGitWorksInTheSandboxWithLFSAndLinks(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	c := newComputer(t)
	dir := c.project(`git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; echo weights >model.bin; echo a >a
		echo data/ >.gitignore; mkdir data; echo rows >data/rows; printf '[worktree]\nlink = ["data"]' >.packetflow.toml`)
	_, wrote := c.job(dir, jobs.ModeWorktree,
		"cat model.bin data/rows; echo b >a; git status --porcelain; git diff --name-only; git log --format=%s")
	equal(t, "output", wrote.Summary, "weights\nrows\n M a\na\nfirst")
}

// editAndSync returns the bytes that crossed the link for a one-line edit.
func editAndSync(t testing.TB, files int) func() int64 {
	here, there := newComputer(t), newComputer(t)
	dir := here.project("echo a >a")
	// One flat folder is the worst case, since its tree alone is large.
	for i := range files {
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("file-", i)), fmt.Appendf(nil, "line of %d\n", i), 0o666))
	}
	here.sh(dir, "git add .; git commit -qm files; head -c 100000 /dev/urandom >untracked")
	sync(here, there, dir, "", "wf_0")
	runs := 0
	return func() int64 {
		runs++
		here.sh(dir, "echo edit >>file-7")
		there.crossed.Store(0)
		sync(here, there, dir, "", fmt.Sprint("wf_", runs))
		return there.crossed.Load()
	}
}

func TestASecondSyncSendsOnlyTheEdit(t *testing.T) {
	t.Parallel()
	if crossed := editAndSync(t, 300)(); crossed > 4000 {
		t.Errorf("%d bytes crossed the link", crossed)
	}
}

func BenchmarkSyncAfterAnEditIn10000Files(b *testing.B) {
	again, crossed := editAndSync(b, 10_000), int64(0)
	for b.Loop() {
		crossed = max(crossed, again())
	}
	b.ReportMetric(float64(crossed), "link-bytes")
}
