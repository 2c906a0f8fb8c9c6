package workspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

// told checks the notices: that there is none, or that one has want.
func (c *computer) told(want string) {
	c.t.Helper()
	if want == "" {
		equal(c.t, "notices", c.heard(), "")
	}
	mentions(c.t, c.heard(), want)
}

func TestAJobSeesWhatTheUserSeesOrIsToldOf(t *testing.T) {
	t.Parallel()
	const (
		verbatim = "travel as you see them"
		differs  = "not as you have them: f"
	)
	// want is what check prints in a job, and the notices are those with and without --sync.
	for name, test := range map[string]struct{ project, local, check, want, synced, inRoot string }{
		"a filter":         {filtersUsed + rot13Filter + "echo hello >f.rot", "", "cat f.rot", "hello", verbatim, ""},
		"assume-unchanged": {"echo a >f", "git update-index --assume-unchanged f; echo mine >f", "cat f", "mine", "", ""},
		"skip-worktree":    {"echo a >f", "git update-index --skip-worktree f; echo mine >f", "cat f", "mine", "", ""},
		"a hidden removal": {"echo a >f; echo a >g", "git update-index --skip-worktree f; rm f", "ls", "g", "", ""},
		"core.ignoreStat":  {"git config core.ignoreStat true; echo a >f", "echo b >f", "cat f", "b", "", ""},
		"a tag":            {"echo a >f", "git tag -am one v1; git tag light", "git describe; git tag", "v1\nlight\nv1", "", ""},
		"a tag of a tag": {
			"echo a >f", "git tag -am one v1; git tag -am two v2 v1; git tag -d v1", "git cat-file -t v2^{}", "commit", "", ""},
		"CRLF by attribute": {`echo 'f eol=crlf' >.gitattributes; printf 'a\r\n' >f`, "", `tr '\r' R <f`, "aR", "", ""},
		"LF despite that":   {`echo 'f eol=crlf' >.gitattributes; echo a >f`, "", `tr '\r' R <f`, "aR", differs, differs},
		"mixed endings":     {`echo '* text=auto' >.gitattributes; printf 'a\r\nb\n' >f`, "", `tr '\r' R <f`, "a\nb", differs, differs},
		"a filter that only this clone assigns": {
			stripFilter + "mkdir -p .git/info; echo 'f filter=strip' >.git/info/attributes; echo a >f", "", "cat f", "a", "", ""},
		"a filter and CRLF": {
			rot13Filter + `echo 'f filter=rot text' >.gitattributes; printf 'a\r\nb\n' >f`, "", `tr -d '\r' <f`, "a\nb", verbatim, differs},
		"UTF-16": {
			`echo 'f working-tree-encoding=UTF-16LE' >.gitattributes; printf 'a\0' >f`, "", `tr '\0' 0 <f`, "a0", "", ""},
		"a split index":      {"git config core.splitIndex true; echo a >f", "echo b >f; git add f", "cat f", "b", "", ""},
		"a withdrawn intent": {"echo a >f", "echo a >g; git add -N g; rm g", "ls", "f", "", ""},
		"a sparse index": {
			"mkdir in out; echo a >in/f; echo a >out/f", "git sparse-checkout set --sparse-index in; echo b >in/f",
			"cat in/f", "b", "sparse", ""},
		"an empty repository inside": {
			"echo a >f", "git init -q inner; echo a >inner/f", "ls", "f", "inner is left out", "inner is left out"},
		"a name that git refuses": {"echo a >f", "echo a >git~1", "ls", "f", "does not allow are left out: git~1", "git~1"},
		"names that are no UTF-8": {
			"echo a >f", `n=$(printf 'caf\351'); git checkout -qb $n; git tag $n-1
				echo a >$n; git add -N $n; echo $n.log >>.git/info/exclude`,
			`n=$(printf 'caf\351'); cat $n; git check-ignore -q $n.log; git show-ref -q $n; git show-ref -q $n-1`,
			"a", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			there.sh(there.home, `git config --global filter.rot.smudge rev
				mkdir -p .config/git; echo '* eol=crlf' >.config/git/attributes`)
			dir := here.project(test.project)
			here.sh(dir, test.local)
			synced, _ := here.syncTo(there, dir, "", "wf_1")
			equal(t, "in the synced copy", there.sh(synced, test.check), test.want)
			out, change := there.job(specOf(synced, "j1", jobs.ModeWorktree), test.check)
			equal(t, "in a worktree of that", out, test.want)
			equal(t, "a change that no job made", change.Stat, "")
			there.told(test.synced)
			left, err := there.Prune(t.Context(), jobs.Prune{})
			must(t, err)
			equal(t, "something seems unsaved", slices.ContainsFunc(left, func(l jobs.Leftover) bool { return l.Unsaved }), false)
			if (test.synced == "" || test.synced == verbatim) && name != "a withdrawn intent" {
				equal(t, "git's view", there.sh(synced, view), here.sh(dir, view))
			}

			out, _ = here.job(specOf(dir, "j1", jobs.ModeWorktree), test.check)
			equal(t, "in a worktree of the checkout", out, test.want)
			here.told(test.inRoot)
		})
	}
}

func TestAWorktreeTellsWhatItLacks(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ local, want string }{
		"stripped lines":    {stripFilter + rot13Filter + "echo OUTPUT >>f.ipynb", "not as you have them: f.ipynb"},
		"a missing filter":  {stripFilter, `"rot" is not set up in`},
		"a sparse checkout": {"git sparse-checkout set in; mkdir out; echo a >out/new", "not as you have them: out/new"},
		"core.autocrlf":     {"git config core.autocrlf true", "not as you have them: .gitattributes, f.ipynb"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			dir := c.project(filtersUsed + "echo a >f.ipynb; echo 1 >f.rot; mkdir in; echo a >in/f")
			c.sh(dir, test.local)
			c.write(dir, "j1", "")
			c.told(test.want)
		})
	}
}

func TestAFilterOnlyTheLaptopHas(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project(filtersUsed + rot13Filter + stripFilter + "echo hello >f.rot; echo hello >g.rot; printf 'a\nOUTPUT\n' >f.ipynb")
	synced, _ := here.syncTo(there, dir, "", "wf_1")
	change := there.write(synced, "j1", "echo world >f.rot; echo a >f.ipynb")
	// The second time the clone has lost the base, which no ref holds.
	const forget = "git checkout -q .; git branch -qD packetflow/wf_1/j1; git reflog expire --expire=now --all; git gc -q --prune=now"
	for _, prepare := range []string{"", forget} {
		here.sh(dir, prepare+"\nprintf 'a\nOUTPUT\n' >f.ipynb")
		merged, err := here.applyFrom(there, synced, dir, change)
		must(t, err)
		equal(t, "files", here.sh(dir, "cat f.rot f.ipynb"), "world\na")
		equal(t, "the branch", here.sh(dir, "git log -p --format= "+merged.Branch+" -- '*.rot' | grep '^[+-][a-z]'"),
			"-uryyb\n+jbeyq\n+uryyb\n+uryyb")
		_, copies, _ := strings.Cut(strings.Join(merged.Notices, "\n"), "your version is kept in ")
		equal(t, "the copy of what the job removed", here.sh(copies, "cat f.ipynb"), "a\nOUTPUT")
	}
}

func TestAFilterThatFailsOnlyInAWorktreeStopsTheJob(t *testing.T) {
	t.Parallel()
	for _, required := range []string{"true", "false"} {
		c := newComputer(t)
		dir := c.project(filtersUsed + `echo rot >.gitignore; echo 'tr a-z n-za-m' >rot; echo hello >f.rot
			git config filter.rot.clean 'sh rot'; git config filter.rot.smudge 'sh rot'; git config filter.rot.required ` + required)
		_, err := c.Open(t.Context(), specOf(dir, "j1", jobs.ModeWorktree), nil)
		refused(t, err, `your git filter "rot" fails on f.rot`)
		refused(t, err, "absolute paths")
	}
}

func TestGitCrypt(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-crypt")
	const unlock = `git-crypt unlock "$KEY"`
	for name, test := range map[string]struct {
		root, laptop string
		synced       bool
		notice       string
	}{
		"an unlocked root":             {root: unlock},
		"a sync to an unlocked root":   {root: unlock, synced: true},
		"a sync that the user allowed": {laptop: sendCommand("secret"), synced: true, notice: "as you see them"},
		"a sync to a locked root":      {synced: true, notice: "jobs get these files encrypted: secret"},
		"a sync to a root that has lost its key": {
			root: unlock + "; rm -r .git/git-crypt", synced: true, notice: "jobs get these files encrypted: secret"},
		"a sync to a filter that does nothing": {
			root: "git config filter.git-crypt.smudge cat", synced: true, notice: "jobs get these files encrypted: secret"},
		"a locked root": {notice: `"git-crypt" is not set up`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			dir := here.project(`git-crypt init; git-crypt export-key ../key
				echo 'secret filter=git-crypt' >.gitattributes; echo hello >secret`)
			root := there.clone(dir, "")
			there.sh(root, test.root, "KEY="+here.home+"/key")
			here.sh(dir, test.laptop+"\necho mine >>secret")
			if test.synced {
				root, _ = here.syncTo(there, dir, root, "wf_1")
			}
			out, change := there.job(specOf(root, "j1", jobs.ModeWorktree),
				"git status --porcelain; grep -c hello secret || true; (echo job; cat secret) >new; mv new secret")
			there.told(test.notice)
			merged, err := here.applyFrom(there, root, dir, *change)
			must(t, err)
			if test.notice != "" && test.laptop == "" {
				equal(t, "plain lines that the job read", out, "0")
				equal(t, "conflict", merged.Conflict, true)
				equal(t, "content", here.sh(dir, "cat secret"), "hello\nmine")
				return
			}
			equal(t, "plain lines that the job read", out, "1")
			equal(t, "content", here.sh(dir, "cat secret"), "job\nhello\nmine")
			equal(t, "plain text on the branch", here.sh(dir, "git log -p --text "+merged.Branch+" | grep -c hello || true"), "0")
		})
	}
}

func TestASubmoduleKeepsItsFilters(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project("git init -q lib; (cd lib;" + filtersUsed + rot13Filter + "echo hello >f.rot; git add .; git commit -qm x)")
	out, _ := c.job(specOf(dir, "j1", jobs.ModeWorktree), "cat lib/f.rot")
	equal(t, "content", out, "hello")
	c.notices = nil
	c.write(dir, "j2", "touch -t 200101010000 lib/f.rot; : >.gitmodules")
	equal(t, "notices", c.heard(), "")
}

func TestTagsTravelOnceAndBringNoOtherHistory(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("echo a >a")
	root := there.clone(dir, "")
	here.sh(dir, `for i in $(seq 20); do git tag -am "release $i" v$i; done; git tag aside $(git commit-tree -m private HEAD^{tree})`)
	for i, run := range []string{"wf_1", "wf_2"} {
		synced, sent := here.syncTo(there, dir, root, run)
		equal(t, "tags", there.sh(synced, "git fsck --no-dangling; git tag | wc -l | tr -d ' '"), "20")
		equal(t, "objects were sent", sent > 100, i == 0)
	}
}

func TestHidesEdits(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project("echo a >f; git add f; git update-index --skip-worktree f")
	equal(t, "with only a flag", c.HidesEdits(t.Context(), dir), false)
	c.sh(dir, "echo mine >f")
	equal(t, "with an edit", c.HidesEdits(t.Context(), dir), true)
}
