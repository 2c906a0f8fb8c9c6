package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestSyncedWorkOutlivesTheCloneThatLentToIt(t *testing.T) {
	t.Parallel()
	const collect = "git checkout -q --detach main; git branch -qD topic; git remote remove origin; " +
		"git reflog expire --expire=now --all; git gc -q --prune=now"
	for name, test := range map[string]struct{ clone, loss string }{
		"collected": {"", collect},
		"deleted":   {"", "rm -rf .git"},
		// Its own objects are borrowed, so they are copied as they are across file systems.
		"copied": {"--reference $FROM", "rm -rf .git"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			dir := here.folder("project")
			here.sh(dir, "git init -q -b main; echo a >a; git add a; git commit -qm first; git checkout -qb topic")
			const advance = "head -c 20000 /dev/urandom >>big; git add big; git commit -qm more"
			here.sh(dir, advance)
			root := there.clone(dir, strings.ReplaceAll(test.clone, "$FROM", dir))
			there.sh(root, "git branch -q main origin/main")
			// The second sync builds on what the clone has fetched since the first.
			var copies []string
			for _, run := range []string{"wf_0", "wf_1"} {
				here.sh(dir, advance+"; echo "+run+" >new")
				there.sh(root, "git pull -q --ff-only")
				synced, sent := here.syncTo(there, dir, root, run)
				equal(t, "borrowed", sent < 10000, true)
				copies = append(copies, synced)
			}
			change := there.write(copies[1], "j1", "echo b >a")
			there.sh(root, test.loss)

			for _, synced := range copies {
				there.sh(synced, "git rev-list --objects --all --quiet")
			}
			_, err := here.applyFrom(there, copies[1], dir, change)
			must(t, err)
			equal(t, "applied", here.sh(dir, "cat a"), "b")
		})
	}
}

func TestWorkMergedInASyncedCopyIsStillUnfetched(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	synced, _ := here.syncTo(there, here.project("echo a >a"), "", "wf_1")
	there.sh(synced, "git branch mine "+there.write(synced, "j1", "echo b >a").Commit)
	mentions(t, there.prune(jobs.Prune{Remove: true}), "worktree j1 its work was never fetched")
}

func TestFilesThatNoCommitHolds(t *testing.T) {
	t.Parallel()
	const large = "head -c 2097152 /dev/zero >"
	for name, test := range map[string]struct{ script, named string }{
		"alone":        {"mkdir runs; echo 1 >runs/ckpt", "runs/ckpt (2 B)"},
		"large":        {"echo b >a; echo x >x.log; " + large + "model.log", "model.log (2.0 MiB), x.log (2 B)"},
		"small":        {"echo b >a; echo x >x.log", ""},
		"own rule":     {"echo mine >>.gitignore; " + large + "mine", "mine (2.0 MiB)"},
		"setup's":      {"true", ""},
		"in setup's":   {"sleep 0.05; echo 1 >made/ckpt", "made/ckpt (2 B)"},
		"dated back":   {"sleep 0.05; echo 1 >made/ckpt; touch -t 200001010000 made/ckpt", "made/ckpt (2 B)"},
		"caches":       {"mkdir -p runs/__pycache__ runs/t; " + large + "runs/__pycache__/x; " + large + "runs/t/CACHEDIR.TAG", ""},
		"refused name": {"mkdir -p x/.git; echo 1 >x/.git/notes", "x/.git/notes (2 B)"},
		"odd name":     {`echo 1 >"$(printf 'a\n\377.log')"`, `"a\n\xff.log" (2 B)`},
		"submodule":    {"echo 1 >sub/inner.tmp", "sub/inner.tmp (2 B)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			root := c.project(`echo a >a; printf 'runs\nmade\n*.log\n' >.gitignore
				printf '[worktree]\nsetup = "mkdir made; echo 1 >made/tool"\n' >.packetflow.toml
				git init -q sub; (cd sub; echo '*.tmp' >.gitignore; git add .; git commit -qm sub)`)
			change := c.write(root, "j1", test.script)
			equal(t, "left out", change.LeftOut, test.named)
			equal(t, "a warning", strings.Contains(c.heard(), "stay in "+change.Worktree+": "+test.named), test.named != "")
			must(t, c.MarkFetched(t.Context(), "wf_1", change.Commit))

			list, err := c.Prune(t.Context(), jobs.Prune{Remove: true})
			must(t, err)
			mentions(t, list[0].LeftOut, test.named)
			equal(t, "kept", exists(change.Worktree), test.named != "")
			c.prune(jobs.Prune{Remove: true, Force: true})
			equal(t, "kept by force", exists(change.Worktree), false)
		})
	}
}

func TestWhatAFilterStripsFromAJobsFilesIsKept(t *testing.T) {
	t.Parallel()
	for script, named := range map[string]string{
		"echo OUTPUT >>n.ipynb": "n.ipynb (12 B)",
		"echo cell >>n.ipynb; yes OUTPUT | head -c 2097152 >>n.ipynb": "n.ipynb (2.0 MiB)",
		"seq 300000 >>n.ipynb": "",
		"touch n.ipynb x.rot":  "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			root := c.project(`printf '*.ipynb filter=strip\n*.rot filter=rot\n' >.gitattributes; echo cell >n.ipynb; echo hello >x.rot
				git config filter.strip.clean 'grep -v ^O'
				git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'`)
			change := c.write(root, "j1", "sleep 0.05; "+script)
			equal(t, "left out", change.LeftOut, named)
			must(t, c.MarkFetched(t.Context(), "wf_1", change.Commit))
			c.prune(jobs.Prune{Remove: true})
			equal(t, "kept", exists(change.Worktree), named != "")
		})
	}
}

func TestClosedFilesInACacheFolderAreCommitted(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	change := c.write(root, "j1", "mkdir -p .cache/out; echo 1 >.cache/out/f; chmod 0 .cache/out/f .cache/out")
	equal(t, "files", c.files(root, change), "A .cache/out/f")
	mentions(t, c.heard(), "made readable, so that it is not lost: .cache/out, .cache/out/f")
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

func (c *computer) salvage(job string) *jobs.Change {
	c.t.Helper()
	change, err := c.Salvage(c.t.Context(), "wf_1", job)
	must(c.t, err)
	return change
}

// lose runs a script as a job whose agent then dies.
func (c *computer) lose(spec jobs.Spec, script string) *Lease {
	c.t.Helper()
	lease := c.start(spec)
	c.sh(lease.Place.Dir, script)
	c.restart()
	return lease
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
