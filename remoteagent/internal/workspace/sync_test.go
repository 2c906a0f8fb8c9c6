package workspace

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

const view = `export GIT_OPTIONAL_LOCKS=0; git status --porcelain --branch; git diff; git diff --cached; git log --format='%H %s' || true`

func TestSyncedCopyShowsWhatTheCheckoutShows(t *testing.T) {
	t.Parallel()
	const edits = `echo staged >a; git add a; echo more >>a; echo new >'new é'; ln -s a link; echo i >intent; git add -N intent
		printf '\0\1' >binary; chmod +x binary; echo secret >x.log; echo '*.log' >>.git/info/exclude`
	for name, test := range map[string]struct{ options, prepare string }{
		"clean":    {},
		"edits":    {prepare: "git checkout -qb topic; git commit -q --allow-empty -m mine; git mv b moved; git rm -q --cached c;" + edits},
		"ahead":    {prepare: "git commit -q --allow-empty -m mine; rm b"},
		"detached": {prepare: "git checkout -q --detach HEAD~;" + edits},
		"shallow":  {options: "--depth 1", prepare: edits},
		"unborn":   {prepare: "rm -rf .git; git init -q;" + edits},
		"SHA-256":  {prepare: "rm -rf .git; git init -q --object-format=sha256; git add b; git commit -qm x;" + edits},
		"CRLF in an old commit": {prepare: `printf 'x\r\n' >dos; git add dos; git commit -qm dos; touch -t 200001010000 dos; git add dos
			echo '* text' >.gitattributes`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			dir := here.clone(here.project("echo a >a; echo b >b; git add .; git commit -qm zero; echo c >c"), test.options)
			here.sh(dir, test.prepare)
			there.sh(there.home, "mkdir -p .config/git; echo 'new*' >.config/git/ignore; git config --global core.autocrlf true")
			before := here.state(dir)
			synced, _ := here.syncTo(there, dir, "", "wf_1")
			equal(t, "checkout", here.state(dir), before)
			equal(t, "an ignored file travelled", exists(filepath.Join(synced, "x.log")), false)
			if !strings.HasPrefix(name, "CRLF") {
				equal(t, "view", there.sh(synced, view), here.sh(dir, view))
			}
			if name == "edits" {
				const compare = "git log --oneline main..; git diff --stat origin/HEAD"
				equal(t, "against the default branch", there.sh(synced, compare), here.sh(dir, compare))
			}
			equal(t, "a job's change", there.files(synced, there.write(synced, "j1", "echo x >made")), "A made")
		})
	}
}

func TestSyncBorrowsFromTheComputersClone(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project(`head -c 300000 /dev/urandom >big; echo a >a; printf 'data/\nbuilt\n' >.gitignore
		printf '[worktree]\nlink = ["data"]\nsetup = "echo x >>built"' >.packetflow.toml`)
	root := there.clone(dir, "")
	there.sh(root, "mkdir data; echo rows >data/rows; echo theirs >a")
	here.sh(dir, "echo b >a; git commit -qam second; echo c >a")
	before := there.state(root)

	synced, sent := here.syncTo(there, dir, "~/clone", "wf_1")
	if sent > 2000 {
		t.Errorf("sent %d bytes to a computer that has the big file", sent)
	}
	noShell := specOf(synced, "j0", jobs.ModeRead)
	noShell.Driver, noShell.Tools = jobs.DriverModel, []string{jobs.ToolReadFile}
	out, _ := there.job(noShell, "test -e built || echo none")
	equal(t, "setup for a job with no shell", out, "none")
	for _, mode := range []jobs.Mode{jobs.ModeRead, jobs.ModeRead, jobs.ModeWorktree} {
		out, _ := there.job(specOf(synced, "j1", mode), "cat a data/rows built")
		equal(t, "content", out, "c\nrows\nx")
	}
	equal(t, "status", there.sh(synced, "git status --porcelain"), "M a")
	equal(t, "the computer's checkout", there.state(root), before)

	here.syncTo(there, dir, "", "wf_2")
	mentions(t, there.heard(), "ignored files do not travel")
}

func TestSyncFromAPartialClone(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	upstream := here.project("git config uploadpack.allowFilter true; echo old >a; git add a; git commit -qm zero; echo new >a")
	dir := here.clone(upstream, "--filter=blob:none")
	here.sh(dir, "git remote set-url origin /nowhere; echo edit >>a")
	synced, _ := here.syncTo(there, dir, "", "wf_1")
	equal(t, "diff", there.sh(synced, "git log -1; git diff"), here.sh(dir, "git log -1; git diff"))
	mentions(t, there.heard(), "partial clone")
}

func TestSyncWarnsOfSubmodules(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	here.sh(here.home, "git init -q lib; echo a >lib/a; git -C lib add .; git -C lib commit -qm x")
	dir := here.project("git -c protocol.file.allow=always submodule -q add ../lib; echo edit >lib/a")
	here.syncTo(there, dir, "", "wf_1")
	mentions(t, there.heard(), "uncommitted work in submodules does not travel: lib")
	mentions(t, there.heard(), "the submodule lib is empty")
}

func TestLFSContentTravelsBothWays(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	here, there := newComputer(t), newComputer(t)
	there.sh(there.home, "git lfs install --skip-repo")
	dir := here.project(lfsProject + "; head -c 100000 /dev/urandom >big.bin")
	here.syncTo(there, dir, "", "wf_0")
	here.sh(dir, "echo edited >model.bin")
	synced, sent := here.syncTo(there, dir, "", "wf_1")
	if sent > 2000 {
		t.Errorf("a second sync sent %d bytes", sent)
	}
	equal(t, "copy", there.sh(synced, "cat model.bin other.bin; git status --porcelain"), "edited\nother\n M model.bin")
	merged, err := here.applyFrom(there, synced, dir, there.write(synced, "j1", "echo trained >>model.bin"))
	must(t, err)
	equal(t, "files", strings.Join(merged.Files, " "), "model.bin")
	equal(t, "content", here.sh(dir, "cat model.bin"), "edited\ntrained")
	equal(t, "notices", there.heard(), "")
}

func TestRestoreCanBeRepeated(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project("mkdir sub; echo a >sub/a") + "/sub"
	first, _ := c.syncTo(c, dir, "", "wf_1")
	again, _ := c.syncTo(c, dir, "", "wf_1")
	equal(t, "root", again, first)
	equal(t, "folder", c.sh(first, "ls"), "a")
}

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
