package workspace

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
)

// These set filters up for one clone, as nbstripout and git-crypt do.
const (
	stripFilter = "git config filter.strip.clean 'grep -v OUTPUT'; git config filter.strip.smudge cat;"
	rot13Filter = "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m';"
	filtersUsed = `printf '*.ipynb filter=strip\n*.rot filter=rot\n' >.gitattributes;`
)

func TestApplyKeepsWhatGitDoesNotShow(t *testing.T) {
	t.Parallel()
	const notebook = filtersUsed + `printf 'a\nb\nc\n' >f.ipynb`
	for name, test := range map[string]struct{ project, local, job, check, want string }{
		"a stripped line at the end": {
			notebook, stripFilter + "echo OUTPUT >>f.ipynb", "echo job >>f.ipynb", "cat f.ipynb", "a\nb\nc\nOUTPUT\njob"},
		"stripped lines around the edit": {
			notebook, stripFilter + `printf 'a\nOUTPUT 1\nb\nOUTPUT 2\nc\nmine\n' >f.ipynb`, `printf 'A\nB\nc\n' >f.ipynb`,
			"cat f.ipynb", "A\nB\nOUTPUT 1\nOUTPUT 2\nc\nmine"},
		"a stripped line in a file that only changes its mode": {
			notebook, stripFilter + "echo OUTPUT >>f.ipynb", "chmod +x f.ipynb", "test -x f.ipynb; tail -n1 f.ipynb", "OUTPUT"},
		"a stripped line that was committed before the filter": {
			notebook + "; echo OUTPUT >>f.ipynb", stripFilter, "echo job >>f.ipynb", "cat f.ipynb", "a\nb\nc\nOUTPUT\njob"},
		"a filter whose script is in the checkout": {
			notebook, `echo 'grep -v OUTPUT' >strip; git config filter.strip.clean 'sh ./strip'; echo OUTPUT >>f.ipynb`,
			"echo job >>f.ipynb", "tail -n2 f.ipynb", "OUTPUT\njob"},
		"a new file for a filter that the computer lacks": {
			notebook, rot13Filter, "echo world >new.rot", "cat new.rot; git show packetflow/wf_1/j1:new.rot", "world\njbeyq"},
		"mixed line endings": {
			`echo '* text=auto' >.gitattributes; printf 'a\nb\nc\n' >f`, `printf 'a\r\nb\nc\r\n' >f`,
			"echo job >>f", `tr '\r' R <f`, "aR\nb\ncR\njobR"},
		"LF where a checkout has CRLF": {
			"seq 2 >f", "git config core.autocrlf true", "echo job >>f", `tr '\r' R <f`, "1\n2\njob"},
		"CRLF that was committed before the attribute": {
			`printf 'a\r\n' >f; touch -t 200001010000 f; git add f; echo '* text' >.gitattributes`,
			"", `printf 'job\r\n' >>f`, `tr '\r' R <f`, "aR\njobR"},
		"line endings that the job changes": {
			`printf 'a\r\nb\r\n' >f`, "", `printf 'a\nb\n' >f`, `tr '\r' R <f`, "a\nb"},
		"attributes that the job adds": {
			"echo '#' >.gitattributes", "", "echo '*.bat eol=crlf' >.gitattributes; echo job >f.bat", `tr '\r' R <f.bat`, "jobR"},
		"an edit that is assumed unchanged": {
			"seq 9 >f", "git update-index --assume-unchanged f; echo mine >>f", "(echo job; seq 9) >f", "sed -n '1p;$p' f", "job\nmine"},
		"an edit under skip-worktree": {
			"seq 9 >f", "git update-index --skip-worktree f; echo mine >>f", "(echo job; seq 9) >f", "sed -n '1p;$p' f", "job\nmine"},
		"an edit of a file that is now ignored": {
			"seq 9 >f", "git rm -q --cached f; echo f >>.git/info/exclude; echo mine >>f",
			"(echo job; seq 9) >f", "sed -n '1p;$p' f", "job\nmine"},
		"a file outside a sparse checkout": {
			"mkdir in out; echo a >in/f; echo a >out/f", "git sparse-checkout set in", "echo job >>out/f", "cat out/f", "a\njob"},
		"private permissions": {
			"echo a >f; echo a >g", "chmod 600 f g", "echo job >f; chmod +x g", "ls -l f g | cut -c1-10", "-rw-------\n-rwx------"},
		"an ignored file in a folder that the job removes": {
			"mkdir d; echo a >d/f", "echo log >>.git/info/exclude; echo mine >d/log", "rm -r d", "ls d", "log"},
		"a copy of a file that the job removes": {
			"seq 9 >f", "cp f copy", "rm f", "ls", "copy"},
		"a branch in the way": {
			"echo a >f", "git branch packetflow", "echo job >f", "cat f", "job"},
		"a locked index": {
			"echo a >f", "touch .git/index.lock", "echo job >f", "cat f", "job"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			root := there.project(test.project)
			dir := here.clone(root, "")
			here.sh(dir, test.local)
			change := there.write(root, "j1", test.job)
			for _, first := range []bool{true, false} {
				merged, err := here.applyFrom(there, root, dir, change)
				must(t, err)
				equal(t, "conflict", merged.Conflict, false)
				equal(t, "files changed", len(merged.Files) > 0, first)
				equal(t, test.check, here.sh(dir, test.check), test.want)
			}
		})
	}
}

func TestApplyRefusesToDestroyWhatGitDoesNotShow(t *testing.T) {
	t.Parallel()
	const output = stripFilter + "echo OUTPUT >>f.ipynb"
	for name, test := range map[string]struct{ local, job, file, advice string }{
		"a removed notebook":     {output, "rm f.ipynb", "f.ipynb", "Keep a copy elsewhere"},
		"a renamed notebook":     {output, "mv f.ipynb g.ipynb", "f.ipynb", "Keep a copy elsewhere"},
		"a notebook turned link": {output, "ln -sf other f.ipynb", "f.ipynb", "Keep a copy elsewhere"},
		"a line that is stripped": {
			`git config filter.strip.clean 'sed s/#.*//'; echo 'a#mine' >f.ipynb`, "echo job >f.ipynb", "f.ipynb", "would erase"},
		"text that the job never saw": {
			rot13Filter + "rm f.rot; git checkout -q f.rot", "echo world >f.rot", "f.rot", "as git stores it"},
		"a repository": {"git init -q d", "rm -r d; echo job >d", "d", "Move yours away"},
		"a pipe":       {"mkfifo new", "echo job >new", "new", "Move it away"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			root := there.project(filtersUsed + "echo a >f.ipynb; echo uryyb >f.rot; echo a >other; mkdir d; echo a >d/f")
			dir := here.clone(root, "")
			here.sh(dir, test.local)
			before := here.state(dir)
			merged, err := here.applyFrom(there, root, dir, there.write(root, "j1", "echo job >other;"+test.job))
			must(t, err)
			equal(t, "conflict", merged.Conflict, true)
			equal(t, "files", strings.Join(merged.Files, " "), test.file)
			mentions(t, strings.Join(merged.Notices, "\n"), test.advice)
			equal(t, "checkout", here.state(dir), before)
		})
	}
}

func TestAFilterThatFailsChangesNothing(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project(filtersUsed + rot13Filter + "echo hello >f.rot; echo a >a")
	change := c.write(dir, "j1", "echo world >f.rot; echo job >a")
	c.sh(dir, "git config filter.rot.smudge 'echo no key >&2; false'")
	before := c.state(dir)
	_, err := c.applyFrom(c, dir, dir, change)
	refused(t, err, `nothing was changed: your git filter "rot" fails on f.rot (no key). Repair it`)
	equal(t, "checkout", c.state(dir), before)
}

func TestApplyFetchesAndStoresOnlyWhatTheChangeNeeds(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	root := there.project("seq 9 >f")
	dir := here.clone(root, "")
	there.sh(root, `head -c 500000 /dev/urandom >committed; git add .; git commit -qm ahead
		head -c 500000 /dev/urandom >untracked; (echo theirs; seq 9) >f`)
	here.sh(dir, "head -c 500000 /dev/urandom >mine")
	merged, err := here.applyFrom(there, root, dir, there.write(root, "j1", "echo job >>f"))
	must(t, err)
	equal(t, "content", here.sh(dir, "sed -n '1p;$p' f"), "1\njob")
	equal(t, "large objects", here.sh(dir, "git fsck --no-dangling; find .git -size +100k"), "")
	equal(t, "a cherry-pick", here.sh(dir, "git checkout -q f; git cherry-pick "+merged.Branch+" >/dev/null; sed -n '1p;$p' f"), "1\njob")
}

func TestAMergeDriverDropsNeitherSide(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"true", "cp %B %A"} {
		c := newComputer(t)
		dir := c.project("echo '* merge=side' >.gitattributes; seq 9 >f; echo a >g; git config merge.side.driver '" + driver + "'")
		change := c.write(dir, "j1", "echo job >>f; echo job >g")
		c.sh(dir, "(echo mine; seq 9) >f; echo mine >g")
		merged, err := c.applyFrom(c, dir, dir, change)
		must(t, err)
		equal(t, "conflicts", strings.Join(merged.Files, " "), "g")
		c.sh(dir, "echo a >g")
		_, err = c.applyFrom(c, dir, dir, change)
		must(t, err)
		equal(t, "content", c.sh(dir, "sed -n '1p;$p' f"), "mine\njob")
	}
}

func TestApplyNamesAFileThatStaysAnLFSPointer(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	here, there := newComputer(t), newComputer(t)
	root := there.project(lfsProject)
	merged, err := here.applyFrom(there, root, here.clone(root, ""), there.write(root, "j1", "echo trained >new.bin"))
	must(t, err)
	mentions(t, strings.Join(merged.Notices, "\n"), "only a Git LFS pointer here for new.bin")
}
