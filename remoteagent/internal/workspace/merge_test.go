package workspace

import (
	"bytes"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestMergeKeepsLocalEditsAndTheIndex(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	root := there.project(`seq 20 >text; seq 100 130 >old; seq 200 230 >mine; printf '\0a' >binary
		echo x >script; echo x >gone; mkdir dir; echo x >dir/f`)
	dir := here.clone(root, "")
	there.sh(root, "git commit -q --allow-empty -m ahead; echo theirs >uncommitted")
	change := there.write(root, "j1", `echo job >>text; mv old 'new é'; echo job >>mine; printf '\0b' >binary; chmod +x script; rm gone
		ln -s text link; rm -r dir; echo file >dir`)
	here.sh(dir, "(echo local; seq 20) >text; git add text; echo local >>old; mv mine renamed; echo u >untracked")
	index := here.sh(dir, "cksum .git/index; git rev-parse HEAD")

	for _, want := range []string{"binary dir dir/f gone link new é old renamed script text", ""} {
		merged, err := here.applyFrom(there, root, dir, change)
		must(t, err)
		equal(t, "conflict", merged.Conflict, false)
		equal(t, "files", strings.Join(merged.Files, " "), want)
		equal(t, "branch", here.sh(dir, "git show --format= "+merged.Branch), there.sh(root, "git show --format= "+change.Commit))
		equal(t, "content", here.sh(dir, `sed -n '1p;$p' text; tail -n1 new*; tail -n1 renamed; tr -d '\0' <binary
			test -x script; readlink link; cat dir; LC_ALL=C ls | tr '\n' ' '`),
			"local\njob\nlocal\njob\nbtext\nfile\nbinary dir link new é renamed script text untracked")
		equal(t, "index and HEAD", here.sh(dir, "cksum .git/index; git rev-parse HEAD"), index)
	}
	here.sh(dir, "git fsck --no-dangling")
}

func TestAConflictChangesNothing(t *testing.T) {
	t.Parallel()
	const ignore = "echo 'x' >>.git/info/exclude;"
	for name, test := range map[string]struct{ job, local, want string }{
		"the same line":                {"echo job >a", "echo local >a", "a"},
		"an edit of a deleted file":    {"echo job >a", "rm a", "a"},
		"an untracked file":            {"echo job >x", "echo local >x", "x"},
		"an ignored file":              {"echo job >x", ignore + "echo local >x", "x"},
		"an ignored folder":            {"echo job >x", ignore + "mkdir x; echo local >x/f", "x"},
		"an ignored link out the tree": {"mkdir x; echo job >x/f", ignore + "ln -s .. x", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			dir := c.project("echo a >a; echo b >b")
			change := c.write(dir, "j1", "echo job >b;"+test.job)
			c.sh(dir, test.local)
			before := c.state(dir)
			merged, err := c.applyFrom(c, dir, dir, change)
			must(t, err)
			equal(t, "conflict", merged.Conflict, true)
			equal(t, "files", strings.Join(merged.Files, " "), test.want)
			equal(t, "branch", merged.Branch, change.Branch)
			equal(t, "own", merged.Own, true)
			equal(t, "checkout", c.state(dir), before)
			equal(t, "a file outside", exists(c.home+"/f"), false)
		})
	}
}

func TestMergeRefusesBadWork(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	root := there.project("echo a >a")
	dir := here.clone(root, "")
	base := here.sh(dir, "git rev-parse HEAD")
	const objects = "find .git/objects .git/refs | sort"
	before := here.state(dir) + here.sh(dir, objects)
	for _, name := range []string{"..", ".git", ".GIT", "git~1"} {
		commit := there.sh(root, `tree=$(printf '040000 tree %s\t%s\n' $(git rev-parse HEAD^{tree}) "$NAME" | git mktree)
			git commit-tree -p HEAD -m x $tree`, "NAME="+name)
		_, err := here.applyFrom(there, root, dir, jobs.Change{Base: base, Commit: commit})
		refused(t, err, "unsafe")
	}
	change := there.write(root, "j1", "echo b >a")
	var pack bytes.Buffer
	must(t, there.Pack(t.Context(), jobs.Pack{Dir: root, Want: []string{change.Commit}}, &pack))
	for want, test := range map[string]struct{ commit, pack string }{
		"not a git object id":   {"--output=x", pack.String()},
		"damaged":               {change.Commit, pack.String()[:pack.Len()-30]},
		"cut short":             {change.Commit, ""},
		"does not match its id": {change.Commit, "LFS ../../x 1\nx"},
		"did not send":          {change.Commit, "PACK\x00\x00\x00\x02\x00\x00\x00\x00"},
	} {
		req := jobs.Merge{Dir: dir, Run: "wf_1", Job: "j1", Base: base, Commit: test.commit}
		_, err := here.Merge(t.Context(), req, strings.NewReader(test.pack))
		refused(t, err, want)
	}
	equal(t, "checkout", here.state(dir)+here.sh(dir, objects), before)
}

func TestMergeNeverMovesABranch(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	root := there.project("echo a >a")
	dir := here.clone(root, "")
	mine := here.sh(dir, "git branch packetflow/wf_1/j1; git rev-parse HEAD")
	change := there.write(root, "j1", "echo b >a")
	merged, err := here.applyFrom(there, root, dir, change)
	must(t, err)
	equal(t, "tips", here.sh(dir, "git rev-parse packetflow/wf_1/j1 "+merged.Branch), mine+"\n"+change.Commit)
}

func TestDiffIsAPatchThatGitApplies(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("seq 30 >a; git config diff.noprefix true")
	change := c.write(root, "j1", `mv a b; chmod +x b; printf '\0\1' >binary; printf 'caf\351\n' >latin`)
	var patch bytes.Buffer
	must(t, c.Diff(t.Context(), root, change.Base, change.Commit, &patch))
	must(t, writeLines(c.home+"/patch", patch.String()))
	equal(t, "difference left", c.sh(root, "git apply --index ../patch; git diff --cached "+change.Commit), "")
	refused(t, c.Diff(t.Context(), root, change.Base, strings.Repeat("1", 40), &patch), "pruned")
}
