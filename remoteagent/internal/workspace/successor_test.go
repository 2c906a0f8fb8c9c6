package workspace

import (
	"bytes"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// after is a job that goes on from another, which left change, or else was lost.
func after(spec jobs.Spec, job string, change *jobs.Change) jobs.Spec {
	spec.Continues = &jobs.Continuation{Job: job, Unsaved: change == nil}
	if change != nil {
		spec.Continues.Worktree, spec.Continues.Base, spec.Continues.Commit = change.Worktree, change.Base, change.Commit
	}
	return spec
}

func TestASuccessorTakesTheWorktreeOver(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo .venv > .gitignore")
	own := func(job string) jobs.Spec { return specOf(root, job, jobs.ModeWorktree) }
	first := c.write(root, "j1", "echo 1 > one; mkdir .venv; echo lib > .venv/lib")
	c.lose(after(own("j2"), "j1", &first), "echo 2 > two")
	out, third := c.job(after(own("j3"), "j2", nil), "cat one two .venv/lib; echo 3 > three")
	equal(t, "what the third job sees", out, "1\n2\nlib")
	equal(t, "its place", third.Worktree+" "+third.Branch, first.Worktree+" packetflow/wf_1/j3")
	equal(t, "its change", c.files(root, *third), "A one A three A two")

	lost, err := c.Salvage(t.Context(), "wf_1", "j2")
	must(t, err)
	equal(t, "the lost job's change", c.files(root, *lost), "A one A two")
	equal(t, "the first job's branch", c.sh(root, "git rev-parse "+first.Branch), first.Commit)

	verifier := specOf(root, "v1", jobs.ModeRead)
	verifier.Workspace.Dirs, verifier.Workspace.Commits = []string{first.Worktree}, []string{first.Commit}
	out, _ = c.job(verifier, "ls")
	equal(t, "what a late verifier of the first job sees", out, "one")

	out, again := c.job(after(own("j4"), "j1", &first), "ls; echo 4 > four")
	equal(t, "what another successor of the first job sees", out+", "+c.files(root, *again), "one, A four A one")
	equal(t, "the third job's branch", c.sh(root, "git rev-parse "+third.Branch), third.Commit)
}

func TestASuccessorIsToldThatItsFilesHaveGone(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a > a")
	c.lose(specOf(root, "j1", jobs.ModeWorktree), "echo 1 > one")
	c.sh(c.home, "rm -r state")
	lease := c.start(after(specOf(root, "j2", jobs.ModeWorktree), "j1", nil))
	equal(t, "the news", strings.Join(lease.News, " "), allGone)
	equal(t, "the files", c.sh(lease.Place.Dir, "ls"), "a")
	mentions(t, c.heard(), "the files that job j1 left are no longer on this computer")
}

func TestNothingIsWoundBackForASuccessorInTheSharedWorktree(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a > a")
	turn := func(job string) jobs.Spec { return specOf(root, job, jobs.ModeSharedTurn) }
	c.lose(turn("j1"), "echo 1 > one")
	out, second := c.job(after(turn("j2"), "j1", nil), "ls; echo 2 > two")
	equal(t, "after a lost turn", out, "a\none")

	sibling := turn("j3")
	sibling.Workspace.From = second.Commit
	c.job(sibling, "echo 3 > three")
	out, _ = c.job(after(turn("j4"), "j2", second), "ls")
	equal(t, "after a sibling's turn", out, "a\none\nthree\ntwo")

	resumed := after(turn("j5"), "j2", second)
	resumed.Workspace.From = second.Commit
	out, _ = c.job(resumed, "ls")
	equal(t, "at its own commit", out, "a\none\ntwo")
}

func TestASuccessorInAnotherRunGetsACopy(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`printf '.venv\nbuild\n' > .gitignore`)
	first := c.write(root, "j1", `echo 1 > one; mkdir -p .venv/bin build; touch .venv/pyvenv.cfg build/CMakeCache.txt
		echo "#!$PWD/.venv/bin/python" > .venv/bin/tool`)
	c.sh(root, "echo later > later")
	next := after(specOf(root, "j2", jobs.ModeWorktree), "j1", &first)
	next.Run, next.Workspace.BaseOf = "wf_2", "wf_1"
	out, second := c.job(next, "ls; cat .venv/bin/tool; echo 2 > two")
	equal(t, "what it sees", out, "one\n#!"+second.Worktree+"/.venv/bin/python")
	equal(t, "its change", c.files(root, *second), "A one A two")
	equal(t, "the first worktree", c.sh(first.Worktree, "ls"), "build\none")
	mentions(t, c.heard(), "tied to their place, and stay in "+first.Worktree+": build")

	// A run that reuses a result has a base of its own, which is not that of this work.
	next.ID, next.Run, next.Workspace.BaseOf = "j3", "wf_3", ""
	_, third := c.job(next, "echo 3 > three")
	equal(t, "the change of a run with a later base", c.files(root, *third), "A one A three")

	_, err := c.Prune(t.Context(), jobs.Prune{Only: []string{"wf_1"}, Remove: true, Force: true})
	must(t, err)
	next.ID, next.Run, next.Workspace.BaseOf = "j4", "wf_4", "wf_1"
	_, err = c.Open(t.Context(), next, nil)
	refused(t, err, "run wf_1 are no longer on this computer: it was pruned")
}

func TestATrialTellsWhetherTheCheckoutHasAChange(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a > a")
	change := c.write(root, "j1", "echo b > a")
	expect := func(when string, want bool) {
		t.Helper()
		before := c.state(root)
		var pack bytes.Buffer
		tip := []string{change.Commit}
		must(t, c.Pack(t.Context(), jobs.Pack{Dir: root, Want: tip, Base: change.Base, Have: tip}, &pack))
		merged, err := c.Merge(t.Context(), jobs.Merge{Dir: root, Base: change.Base, Commit: change.Commit, Trial: true}, &pack)
		must(t, err)
		equal(t, when, merged.Present, want)
		equal(t, "the checkout", c.state(root), before)
	}
	c.sh(root, "echo mine > a")
	expect("in conflict, and never applied", false)
	c.sh(root, "echo b > a")
	expect("made by hand", true)
	c.sh(root, "git checkout -q a")
	_, err := c.applyFrom(c, root, root, change)
	must(t, err)
	c.sh(root, "echo mine > a")
	expect("applied, and edited since", true)
	c.sh(root, "git checkout -q a")
	expect("applied, and undone", false)
}
