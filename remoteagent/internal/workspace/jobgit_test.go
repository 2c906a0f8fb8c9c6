package workspace

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

// asAJob drops the identity that the tests' user has.
const asAJob = "unset GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL; "

// gitState is all of the root's git folder that is the user's own.
func (c *computer) gitState(root string) string {
	return c.state(root) + c.sh(root, "cat .git/config; ls .git/hooks; git for-each-ref | grep -v packetflow/")
}

func TestTheChangeIsTheJobsFilesWhateverItDoesWithGit(t *testing.T) {
	t.Parallel()
	cases := []struct{ script, files, notice string }{
		{"echo n >new; git add new; git mv a moved; git rm -q b", "D a D b A moved A new", ""},
		{"echo x >>a; git stash -q; test -z \"$(git status -s)\"; git stash pop -q; test -z \"$(git stash list)\"", "M a", ""},
		{"echo x >>a; echo x >>b; git checkout -q -- a; git commit -qam one; git tag mine; echo n >new", "M b A new", ""},
		{"git describe; git diff --quiet v1 topic; git branch -qD topic; git config a.b c; echo x >>a; git add a; git reset -q", "M a", ""},
		{"echo n >new.log; git add -f new.log .env; git rm -q --cached old.log; echo n >other.log", "A new.log D old.log", ""},
		{"git update-index --skip-worktree b; rm b; git update-index --assume-unchanged a; echo x >>a", "M a", ""},
		{"echo x >>a; echo rubbish >\"$(git rev-parse --git-dir)/index\"", "M a", "index cannot be read"},
		{"echo x >>a; rm -rf \"$(git rev-parse --git-dir)\"/*", "M a", ""},
		{"git checkout -q main", "M b", "does not follow from its start"},
	}
	for _, program := range []string{"git", "oldest-git"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			if program == "oldest-git" {
				c.useOldestGit()
			}
			root := c.project(`echo a >a; echo b >b; echo o >old.log; git add old.log; printf '*.log\n.env\n' >.gitignore
				printf '[worktree]\ncopy = [".env"]\n' >.packetflow.toml`)
			c.sh(root, "git tag -am v1 v1; git branch topic; echo mine >>a; git stash -q; echo dirty >>b; git add b; echo key >.env")
			before := c.gitState(root)
			for i, test := range cases {
				c.notices = nil
				change := c.write(root, fmt.Sprint("j", i), asAJob+test.script)
				equal(t, test.script, c.files(root, change), test.files)
				equal(t, "the parent", c.sh(root, "git rev-parse "+change.Commit+"^"), change.Base)
				equal(t, "status", c.sh(change.Worktree, "git status --porcelain --branch"), "## "+change.Branch)
				mentions(t, c.heard(), test.notice)
				equal(t, "silence after "+test.script+": "+c.heard(), c.heard() == "", test.notice == "")
			}
			if program == "git" {
				sparse := c.write(root, "sparse", "git sparse-checkout set --no-cone /a; test ! -e b")
				equal(t, "a sparse checkout", c.files(root, sparse), "")
			}
			equal(t, "the root", c.gitState(root), before)
		})
	}
}

func TestTheAgentRunsNothingFromAJobsGitFolder(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	ran := filepath.Join(c.home, "ran")
	change := c.write(root, "j1", `echo x >>a; git stash -q; echo y >>a; git add a; dir=$(git rev-parse --git-dir); mkdir "$dir/hooks"
		printf '#!/bin/sh\ntouch "`+ran+`"\n' >"$dir/mark"; chmod +x "$dir/mark"
		for hook in reference-transaction post-index-change pre-commit; do cp "$dir/mark" "$dir/hooks/$hook"; done
		for key in core.fsmonitor filter.x.clean diff.external uploadpack.packObjectsHook; do git config $key "$dir/mark"; done
		echo '* filter=x' >.gitattributes`)
	equal(t, "files", c.files(root, change), "A .gitattributes M a")
	_, err := c.Prune(t.Context(), jobs.Prune{})
	must(t, err)
	equal(t, "something ran", exists(ran), false)
}

func TestWorkThatAJobSetAsideIsKept(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	saved := func(job string) string {
		return c.sh(root, "for b in $(git rev-parse --branches=packetflow/wf_1/"+job+"-aside-*); do git show $b:a; done | sort")
	}
	change := c.write(root, "j1", `git checkout -qb try; echo branched >a; git commit -qam try; git checkout -q -
		git checkout -qb merged; echo n >new; git add new; git commit -qm new; git checkout -q -; git merge -q merged
		git commit -q --allow-empty -m on; echo stashed >a; git stash -q`)
	equal(t, "files", c.files(root, change), "A new")
	equal(t, "what was saved", saved("j1"), "branched\nstashed")
	equal(t, "branches named", len(regexp.MustCompile(`packetflow/wf_1/j1-aside-\w+`).FindAllString(c.heard(), -1)), 2)

	lost := c.start(specOf(root, "j2", jobs.ModeWorktree))
	c.sh(lost.Place.Dir, "echo lost >a; git stash -q")
	c.restart()
	_, err := c.Prune(t.Context(), jobs.Prune{Remove: true})
	must(t, err)
	_, err = c.Salvage(t.Context(), "wf_1", "j2")
	must(t, err)
	equal(t, "after a prune", saved("j1"), "branched\nstashed")
	equal(t, "of the lost job", saved("j2"), "lost")
	c.sh(root, "git fsck --no-dangling")
}

func TestAJobThatGoesOnFindsItsStash(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	c.lose(specOf(root, "j1", jobs.ModeWorktree), "echo work >a; git stash -q; echo n >new")
	_, second := c.job(after(specOf(root, "j2", jobs.ModeWorktree), "j1", nil), "true")
	next := after(specOf(root, "j3", jobs.ModeWorktree), "j2", second)
	next.Continues.Remembers = true
	lease := c.start(next)
	mentions(t, strings.Join(lease.News, " "), "git diff "+second.Base[:12])
	c.sh(lease.Place.Dir, "git stash pop -q")
	third, err := lease.Close(t.Context())
	must(t, err)
	equal(t, "files", c.files(root, *third), "M a A new")
	equal(t, "branches left", c.sh(root, "git branch --list '*-aside-*'"), "")
}

func TestGitInCopiesAndTheSharedWorktree(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	first, turn := c.job(specOf(root, "j1", jobs.ModeSharedTurn), "git mv a b; git commit -qm mine; git log -1 --format=%s")
	equal(t, "its own commit", first, "mine")

	for _, mode := range []jobs.Mode{jobs.ModeCopy, jobs.ModeSharedTurn} {
		spec := specOf(root, "then-"+string(mode), mode)
		spec.Workspace.From = turn.Commit
		out, _ := c.job(spec, "echo x >>b; git stash -q; git status -s; git stash drop -q; git rev-parse HEAD")
		equal(t, "where "+string(mode)+" starts", out, turn.Commit)
	}

	one, two := c.start(specOf(root, "j2", jobs.ModeSharedWrite)), c.start(specOf(root, "j3", jobs.ModeSharedWrite))
	c.sh(one.Place.Dir, "git mv b c")
	c.start(specOf(root, "j4", jobs.ModeSharedWrite))
	equal(t, "what the other sees", c.sh(two.Place.Dir, "git status -s"), "R  b -> c")
	change, err := c.CommitShared(t.Context(), root, "wf_1")
	must(t, err)
	equal(t, "files", c.files(root, *change), "D a A c")
	equal(t, "the root's stash", c.sh(root, "git stash list"), "")
}

func TestAJobsGitConvertsFilesAsTheRootsDoes(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	c := newComputer(t)
	// The filter is set up only for git folders inside the root.
	root := c.project(lfsProject + `
		printf '[filter "rot"]\nclean = tr a-z n-za-m\nsmudge = tr a-z n-za-m\n' >~/rot
		git config --global "includeIf.gitdir:$PWD/.path" ~/rot
		echo 'secret filter=rot' >>.gitattributes; echo plain >secret`)
	out, change := c.job(specOf(root, "j1", jobs.ModeWorktree),
		`echo better >model.bin; echo edit >secret; git stash -q; cat model.bin secret`)
	equal(t, "after a stash", out, "weights\nplain")
	equal(t, "files", c.files(root, *change), "")
	_, branch, _ := strings.Cut(c.heard(), "saved on ")
	equal(t, "what was saved", c.sh(root, "git stash apply -q "+branch+"; cat model.bin secret"), "better\nedit")
}

func TestTheAgentRunsNothingFromANestedRepository(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	const create = "git init -q %s; (cd %[1]s; echo a >a; echo '* filter=x' >.gitattributes; git add .; git commit -qm x);"
	root := c.project(fmt.Sprintf(create, "lib") + fmt.Sprintf(create, "lib/deep") +
		"(cd lib; git add deep; git commit -qm deep); : >.gitmodules")
	ran := filepath.Join(c.home, "ran")
	// A file with a new date is one that git has to put through its filter.
	const arm = "for dir in lib lib/deep new; do git -C $dir config filter.x.clean 'touch %s; cat'; touch -t 200101010000 $dir/a; done;"

	first := c.write(root, "j1", fmt.Sprintf(create, "new")+fmt.Sprintf(arm, ran))
	mentions(t, c.heard(), first.Worktree+": new")
	c.notices = nil
	_, second := c.job(after(specOf(root, "j2", jobs.ModeWorktree), "j1", &first),
		"echo b >lib/deep/a; git -C new commit -q --allow-empty -m on; rm -f "+ran)
	equal(t, "files", c.files(root, *second), "A new")
	equal(t, "the commit of new", c.sh(root, "git rev-parse "+second.Commit+":new"), c.sh(second.Worktree, "git -C new rev-parse HEAD"))
	mentions(t, c.heard(), second.Worktree+": lib, new")
	_, err := c.Prune(t.Context(), jobs.Prune{})
	must(t, err)
	equal(t, "something ran", exists(ran), false)
}
