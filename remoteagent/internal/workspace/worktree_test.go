package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func TestDescribe(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	describe := func(dir string) *jobs.Repo {
		repo, err := c.Describe(t.Context(), dir)
		must(t, err)
		return repo
	}
	equal(t, "outside a repository", describe(c.folder("plain")), nil)
	c.sh(c.folder("new"), "git init -q; git symbolic-ref HEAD refs/heads/main")
	equal(t, "unborn", fmt.Sprint(*describe(c.folder("new"))), fmt.Sprint(jobs.Repo{Top: c.folder("new"), Branch: "main"}))

	root := c.project("mkdir sub; echo a >sub/a")
	first := c.sh(root, "git rev-parse HEAD")
	equal(t, "clean", fmt.Sprint(*describe(root + "/sub")),
		fmt.Sprint(jobs.Repo{Top: root, Head: first, Branch: "main", Origins: []string{first}}))

	head := c.sh(root, "git checkout -q --detach; git commit -q --allow-empty -m second; touch sub/a new; git rev-parse HEAD")
	before := c.state(root)
	equal(t, "detached", fmt.Sprint(*describe(root)), fmt.Sprint(jobs.Repo{Top: root, Head: head, Dirty: true, Origins: []string{first}}))
	equal(t, "the checkout", c.state(root), before)

	orphan := c.sh(root, "git checkout -q --orphan other; git commit -qm other; git rev-parse HEAD")
	equal(t, "origins of another history", fmt.Sprint(describe(root).Origins), "["+orphan+"]")
}

func TestReadingAndTheCheckoutNeedNoGit(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	c.env = nil
	for mode, writable := range map[jobs.Mode]bool{jobs.ModeRead: false, jobs.ModeCheckout: true} {
		lease := c.start(specOf(c.home, "j1", mode))
		equal(t, "folder", lease.Place.Dir, c.home)
		equal(t, "writable", lease.Place.Writable, writable)
		change, err := lease.Close(t.Context())
		must(t, err)
		equal(t, "change", change, nil)
	}
	equal(t, "state was written", exists(c.Manager.state), false)
	_, err := c.Open(t.Context(), specOf(c.home, "j1", jobs.ModeWorktree), nil)
	refused(t, err, "git is not on this computer's PATH")
}

func TestWriteJobStartsFromUncommittedWorkAndChangesNoCheckout(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a; echo b >b; echo gone >gone; echo '*.log' >.gitignore")
	c.sh(root, `echo staged >a; git add a; echo unstaged >b; echo new >new; rm gone; echo x >x.log
		for hook in post-checkout pre-commit reference-transaction post-index-change; do
			printf '#!/bin/sh\nexit 1\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook
		done
		git config commit.gpgSign true; git config gpg.program false; git config user.useConfigOnly true
		git config diff.external false; git config diff.noprefix true; git config color.ui always`)
	before := c.state(root)

	spec := specOf(root, "j1", jobs.ModeWorktree)
	spec.Label = "--fix\nit"
	out, change := c.job(spec, "cat a b new; ls; echo fixed >a; echo y >y.log")
	equal(t, "files", out, "staged\nunstaged\nnew\na\nb\nnew")
	equal(t, "checkout", c.state(root), before)
	equal(t, "branch", c.sh(root, "git log -1 --format='%H %s' packetflow/wf_1/j1"), change.Commit+" --fix it")
	equal(t, "stat", change.Stat, " a | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)")
	mentions(t, change.Preview, "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-staged\n+fixed\n")

	verifier := specOf(root, "j2", jobs.ModeRead)
	verifier.Workspace.Dirs = []string{change.Worktree}
	out, _ = c.job(verifier, "git status --porcelain; git show --color=never --format= --name-only")
	equal(t, "what a verifier sees", out, "a")

	c.sh(root, "echo later >b")
	c.restart()
	out, second := c.job(specOf(root, "j3", jobs.ModeWorktree), "cat b")
	equal(t, "the pinned file", out, "unstaged")
	equal(t, "an empty change", second.Commit, change.Base)
}

func TestTwelveJobsAtOnce(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	c.sh(root, "echo dirty >a")
	var all sync.WaitGroup
	changes := make([]*jobs.Change, 12)
	for i := range changes {
		all.Go(func() {
			lease, err := c.Open(t.Context(), specOf(root, fmt.Sprint("j", i), jobs.ModeWorktree), nil)
			if err == nil {
				err = writeLines(filepath.Join(lease.Place.Dir, fmt.Sprint("f", i)), "x")
			}
			if err == nil {
				changes[i], err = lease.Close(t.Context())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if t.Failed() {
		return
	}
	for i, change := range changes {
		equal(t, "base", change.Base, changes[0].Base)
		equal(t, "files", c.files(root, *change), fmt.Sprint("A f", i))
	}
}

func TestUnusualRoots(t *testing.T) {
	t.Parallel()
	const script = `test -z "$(git status -s)"; echo x >made; git add made; git commit -qm made; git log >/dev/null`
	for name, test := range map[string]struct{ prepare, root, want, failure string }{
		"unborn HEAD":      {prepare: "git init -q; echo a >a", want: "A made"},
		"empty repository": {prepare: "git init -q", want: "A made"},
		"below the top":    {prepare: "git init -q; mkdir sub; echo a >sub/a", root: "sub", want: "A sub/made"},
		"an empty folder":  {prepare: "git init -q; mkdir sub", root: "sub", want: "A sub/made"},
		"a linked worktree": {
			prepare: "git init -q a; cd a; git commit -q --allow-empty -m x; git worktree add -q ../b", root: "b", want: "A made"},
		"SHA-256": {prepare: "git init -q --object-format=sha256; echo a >a", want: "A made"},
		"sparse": {prepare: "git init -q; mkdir in out; echo >in/a; echo >out/a; git add .; git commit -qm x; git sparse-checkout set in",
			want: "A made"},
		"an unfinished merge": {prepare: `git init -q; echo 0 >a; git add a; git commit -qm 0; git branch b; echo 1 >a; git commit -qam 1
			git checkout -q b; echo 2 >a; git commit -qam 2; ! git merge - >/dev/null`, want: "A made"},
		"an empty repository inside": {prepare: "git init -q; git init -q inner; echo a >a", want: "A made"},
		"a shallow clone": {prepare: `git init -q a; for i in 1 2; do git -C a commit -q --allow-empty -m $i; done
			git clone -q --depth 1 "file://$PWD/a" 'b "\#'`, root: `b "\#`, want: "A made"},
		"not a repository": {failure: "run `git init` there"},
		"bare":             {prepare: "git init -q --bare", failure: "git cannot use"},
		"ignored by its repository": {
			prepare: "git init -q; echo '*' >.gitignore; mkdir sub; echo a >sub/a", root: "sub", failure: "ignores"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			c.sh(c.folder("p"), test.prepare)
			root := filepath.Join(c.folder("p"), test.root)
			if test.failure == "" {
				equal(t, "files", c.files(root, c.write(root, "j1", script)), test.want)
				return
			}
			_, err := c.Open(t.Context(), specOf(root, "j1", jobs.ModeWorktree), nil)
			refused(t, err, test.failure)
			equal(t, "code", jobs.CodeOf(err), jobs.CodeInvalid)
		})
	}
}

func TestWorkIsCommittedWhateverTheJobDidToGit(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	for i, script := range []string{
		"rm .git",
		"rm .git; git init -q",
		"echo 'gitdir: /nowhere' >.git",
		"git checkout -q -b mine; git commit -qam mine",
		`touch "$(git rev-parse --git-dir)/index.lock"`,
	} {
		change := c.write(root, fmt.Sprint("j", i), "echo b >a; "+script)
		equal(t, script, c.files(root, change), "M a")
		equal(t, "status", c.sh(change.Worktree, "git status --porcelain --branch"), "## "+change.Branch)
	}
}

func TestCloseCommitsAfterACancelAndBoundsItsText(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	lease := c.start(specOf(c.project("echo a >a"), "../odd id", jobs.ModeWorktree))
	c.sh(lease.Place.Dir, `for i in $(seq 120); do echo $i >f$i; done; seq 50000 >big`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	change, err := lease.Close(ctx)
	must(t, err)
	equal(t, "lines of stat", strings.Count(change.Stat, "\n"), maxStatFiles+1)
	mentions(t, change.Stat, "121 files changed")
	mentions(t, change.Preview, "bytes left out")
	equal(t, "preview is bounded", len(change.Preview) <= maxPreview, true)
	equal(t, "worktree is under the run", strings.HasPrefix(change.Worktree, c.runDir("wf_1")), true)
}

func TestCopyIsThrownAway(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	candidate := c.write(root, "j1", "echo b >a")
	spec := specOf(root, "j2", jobs.ModeCopy)
	spec.Workspace.From = candidate.Commit
	out, change := c.job(spec, "cat a; echo c >a; mkdir -p cache/x; chmod 500 cache")
	equal(t, "content", out, "b")
	equal(t, "change", change, nil)
	equal(t, "candidate", c.sh(candidate.Worktree, "cat a"), "b")
	equal(t, "worktrees", strings.Count(c.sh(root, "git worktree list"), "\n"), 1)
	equal(t, "copy remains", exists(filepath.Join(c.runDir("wf_1"), "j2")), false)

	spec.Workspace.From = "--help"
	_, err := c.Open(t.Context(), spec, nil)
	refused(t, err, "not a git object id")
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	c.sh(c.home, `git config --global protocol.file.allow always
		for name in deep lib; do git init -q $name; echo $name >$name/file; git -C $name add .; git -C $name commit -qm x; done
		cd lib; git submodule -q add ../deep; git commit -qm deep`)
	root := c.project("git submodule -q add ../lib; git submodule -q add ../deep unused; git submodule -q update --init --recursive")
	c.sh(root, "git submodule -q deinit unused")

	out, change := c.job(specOf(root, "j1", jobs.ModeWorktree),
		"cat lib/file lib/deep/file; git status --porcelain; echo x >made; echo edit >lib/file")
	equal(t, "content", out, "lib\ndeep")
	equal(t, "files", c.files(root, *change), "A made")
	mentions(t, c.heard(), "the submodule unused is empty")
	mentions(t, c.heard(), "is not part of the change, and stays in "+change.Worktree+": lib")
	equal(t, "the root's submodule", c.sh(root, "cat lib/file"), "lib")
}

const lfsProject = "git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; echo weights >model.bin; echo other >other.bin"

func TestLFS(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	c := newComputer(t)
	root := c.project(lfsProject)
	c.sh(root, `id=$(git lfs ls-files -l -I other.bin | cut -d' ' -f1)
		git show HEAD:other.bin >other.bin; git add other.bin; find .git/lfs -name $id -delete`)

	// The filter is broken here as the sandbox breaks it for a job that only reads.
	out, change := c.job(specOf(root, "j1", jobs.ModeWorktree),
		"cat model.bin; git -c filter.lfs.process=false status --porcelain; echo better >model.bin")
	equal(t, "content", out, "weights")
	equal(t, "files", c.files(root, *change), "M model.bin")
	mentions(t, c.sh(root, "git show "+change.Commit+":model.bin"), "oid sha256:")
	mentions(t, c.heard(), "only their Git LFS pointer: other.bin;")

	// A PATH with git alone.
	c.sh(c.folder("bin"), `ln -s "$(command -v git)" git`)
	spec := specOf(root, "j2", jobs.ModeWorktree)
	c.env = append(c.env, "PATH="+c.folder("bin"))
	_, change = c.job(spec, "echo x >made")
	mentions(t, change.Stat, "1 file changed")
	mentions(t, c.heard(), "install git-lfs")
}

func BenchmarkWriteJobOn400Files(b *testing.B) {
	c := newComputer(b)
	root := c.project(`for d in $(seq 20); do mkdir d$d; for f in $(seq 20); do seq $d$f 2000 >d$d/f$f; done; done`)
	for i := 0; b.Loop(); i++ {
		spec := specOf(root, "j1", jobs.ModeWorktree)
		spec.Run = fmt.Sprint("wf_", i)
		lease := c.start(spec)
		must(b, writeLines(filepath.Join(lease.Place.Dir, "d1", "f1"), "edited"))
		_, err := lease.Close(b.Context())
		must(b, err)
	}
}
