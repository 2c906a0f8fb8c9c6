package workspace

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

// mergeFrom is applyFrom with a request's other fields.
func (c *computer) mergeFrom(there *computer, root string, change jobs.Change, req jobs.Merge) jobs.Merged {
	c.t.Helper()
	ctx := c.t.Context()
	have, err := c.Holds(ctx, jobs.Probe{Root: req.Dir, Sample: true})
	must(c.t, err)
	var pack bytes.Buffer
	must(c.t, there.Pack(ctx, jobs.Pack{Dir: root, Want: []string{change.Commit}, Base: change.Base, Have: have}, &pack))
	req.Run, req.Job, req.Base, req.Commit = "wf_1", cmp.Or(req.Job, "j1"), change.Base, change.Commit
	merged, err := c.Merge(ctx, req, &pack)
	must(c.t, err)
	return merged
}

func TestAMergeOntoHeadLeavesOutUncommittedWork(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("seq 20 >text; seq 100 130 >old; echo x >gone; echo x >script; echo x >other")
	here.sh(dir, "(echo mine; seq 20) >text; echo mine >>other; git add other; echo private >notes; echo x >scrap")
	root, _ := here.syncTo(there, dir, "", "wf_1")
	change := there.write(root, "j1", `echo job >>text; echo job >>old; rm gone scrap
		chmod +x script; printf '\0' >binary; ln -s text link`)
	here.sh(dir, "git mv old moved; git commit -qm later old moved; git checkout -q --detach")
	before := here.state(dir) + here.sh(dir, "git for-each-ref")

	merged := here.mergeFrom(there, root, change, jobs.Merge{Dir: dir, OntoHead: true})
	equal(t, "files", strings.Join(merged.Files, " "), "binary gone link moved script text")
	equal(t, "parent", here.sh(dir, "git rev-parse HEAD "+merged.Commit+"^"), merged.Head+"\n"+merged.Head)
	equal(t, "content", here.sh(dir, `git show $C:text | sed -n '1p;$p'; git show $C:moved | tail -n1; git show $C:other
		git ls-tree --name-only $C | tr '\n' ' '; git fsck --no-dangling $C`, "C="+merged.Commit),
		"1\njob\njob\nx\nbinary link moved other script text")
	equal(t, "checkout and refs", here.state(dir)+here.sh(dir, "git for-each-ref"), before)
}

func TestAMergeOntoHeadKeepsHeadsSubmodules(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project(`echo a >a; git init -q ../lib; (cd ../lib; echo lib >f; git add f; git commit -qm lib)
		git -c protocol.file.allow=always submodule -q add ../lib lib`)
	here.sh(dir, "cd lib; echo mine >>f; git commit -qam mine")
	root, _ := here.syncTo(there, dir, "", "wf_1")
	merged := here.mergeFrom(there, root, there.write(root, "j1", "echo job >a"), jobs.Merge{Dir: dir, OntoHead: true})
	equal(t, "the commit", here.sh(dir, "git diff-tree -r --name-only HEAD "+merged.Commit), "a")
}

func TestAMergeOntoHeadRefusesWhatNeedsMore(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ before, job, after, want string }{
		"an uncommitted line":   {"echo mine >a", "echo job >a", "", "a"},
		"an untracked file":     {"echo mine >x", "echo job >>x", "", "x"},
		"a file for a folder":   {"", "mkdir x; echo job >x/f", "echo x >x; git add x; git commit -qm x", "x"},
		"a folder for the file": {"", "echo job >x", "mkdir x; echo x >x/f; git add x; git commit -qm x", "x/f"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			dir := c.project("echo a >a")
			c.sh(dir, test.before)
			change := c.write(dir, "j1", test.job)
			c.sh(dir, test.after)
			var pack bytes.Buffer
			req := jobs.Pack{Dir: dir, Want: []string{change.Commit}, Base: change.Base, Have: []string{change.Base}}
			must(t, c.Pack(t.Context(), req, &pack))
			merged, err := c.Merge(t.Context(), jobs.Merge{Dir: dir, Base: change.Base, Commit: change.Commit, OntoHead: true}, &pack)
			must(t, err)
			equal(t, "conflict, with no commit", merged.Conflict && merged.Commit == "", true)
			equal(t, "files", strings.Join(merged.Files, " "), test.want)
		})
	}
}

func TestAMergeOntoHeadStoresFilesAsGitAddWould(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	here, there := newComputer(t), newComputer(t)
	dir := here.project(`git lfs install --local; git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
		git config filter.strip.clean 'grep -v ^output'
		printf '*.rot filter=rot\n*.nb filter=strip\n*.big filter=lfs\n' >.gitattributes
		(echo first; seq 9) >a.rot; (echo output; seq 9) >a.nb`)
	root, _ := here.syncTo(there, dir, "", "wf_1")
	change := there.write(root, "j1", "echo last >>a.rot; echo new >b.rot; echo code >>a.nb; echo output >>a.nb; echo weights >w.big")
	here.sh(dir, "(echo start; seq 9) >a.rot; git commit -qam later")

	merged := here.mergeFrom(there, root, change, jobs.Merge{Dir: dir, OntoHead: true})
	equal(t, "stored", here.sh(dir, `git show $C:a.rot | sed -n '1p;$p'; git show $C:b.rot; git show $C:a.nb | sed -n '1p;$p'
		git show $C:w.big | cut -c1-7 | head -n1; git show $C:w.big | git lfs smudge`, "C="+merged.Commit),
		"fgneg\nynfg\narj\n1\ncode\nversion\nweights")
}

func TestMarkersShowConflictsOfText(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project(`echo a >both; echo a >theirs-gone; seq 9 >ours-gone; printf 'a\r\n' >crlf; echo a >clean`)
	change := c.write(dir, "j1", `echo job >both; rm theirs-gone; seq 9 | sed s/5/job/ >ours-gone
		printf 'job\r\n' >crlf; echo job >clean; echo job >new`)
	c.sh(dir, `echo mine >both; chmod 700 both; echo mine >theirs-gone; rm ours-gone; printf 'mine\r\n' >crlf; echo mine >new`)
	index, end := c.sh(dir, "cksum .git/index"), ">>>>>>> wf_1 "+change.Commit[:8]

	equal(t, "markable", c.mergeFrom(c, dir, change, jobs.Merge{Dir: dir}).Markable, true)
	for _, changed := range []string{"both clean crlf new ours-gone theirs-gone", ""} {
		merged := c.mergeFrom(c, dir, change, jobs.Merge{Dir: dir, Markers: true})
		equal(t, "refused", merged.Conflict, false)
		equal(t, "files", strings.Join(merged.Files, " "), changed)
		equal(t, "marked", strings.Join(merged.Marked, " "), "both crlf new ours-gone theirs-gone")
		equal(t, "both", c.sh(dir, "test -x both; cat both clean"), "<<<<<<< yours\nmine\n=======\njob\n"+end+"\njob")
		equal(t, "a removal", c.sh(dir, "cat theirs-gone"), "<<<<<<< yours\nmine\n=======\n"+end+" (no such file)")
		equal(t, "line endings", c.sh(dir, "cat crlf"), "<<<<<<< yours\r\nmine\r\n=======\r\njob\r\n"+end)
		equal(t, "index", c.sh(dir, "cksum .git/index"), index)
	}
}

func TestAConflictThatMarkersCannotShowChangesNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ job, local, want string }{
		"binary":           {`printf '\0j' >b`, `printf '\0m' >b`, "b"},
		"a binary removed": {"rm b", `printf '\0m' >b`, "b"},
		"a link":           {"ln -s a x", "echo mine >x", "x"},
		"an ignored file":  {"echo job >x", "echo x >>.git/info/exclude; echo mine >x", "x"},
		"a folder":         {"rm b; mkdir b; echo job >b/f", "echo mine >b", "b"},
		"a folder in way":  {"echo job >x", "mkdir x; echo mine >x/f", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			dir := c.project("echo a >a; echo b >b")
			change := c.write(dir, "j1", "echo job >a;"+test.job)
			c.sh(dir, "echo mine >a;"+test.local)
			before := c.state(dir)
			equal(t, "markable", c.mergeFrom(c, dir, change, jobs.Merge{Dir: dir}).Markable, false)
			merged := c.mergeFrom(c, dir, change, jobs.Merge{Dir: dir, Markers: true})
			equal(t, "refused, with a reason", merged.Conflict && len(merged.Marked) == 0 && len(merged.Notices) > 0, true)
			equal(t, "files", strings.Join(merged.Files, " "), test.want)
			equal(t, "checkout", c.state(dir), before)
		})
	}
}
