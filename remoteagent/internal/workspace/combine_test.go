package workspace

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// pieces runs each script as a job of its own, named by prefix and its number.
func (c *computer) pieces(root, prefix string, scripts ...string) (pieces []jobs.Piece) {
	c.t.Helper()
	for i, script := range scripts {
		job := fmt.Sprint(prefix, i+1)
		pieces = append(pieces, jobs.PieceOf(job, c.write(root, job, script)))
	}
	return pieces
}

func (c *computer) combined(root string, pieces ...jobs.Piece) jobs.Combined {
	c.t.Helper()
	combined, err := c.Combine(c.t.Context(), jobs.Combine{Root: root, Run: "wf_1", Pieces: pieces})
	must(c.t, err)
	return overTheLink(c.t, combined)
}

// specFrom is a job that starts at a merge.
func specFrom(root, job string, mode jobs.Mode, from jobs.Combined, pieces ...jobs.Piece) jobs.Spec {
	spec := specOf(root, job, mode)
	spec.Workspace.Start = &jobs.Start{Base: from.Change.Base, Commit: from.Change.Commit, Conflicted: len(from.Conflicts) > 0}
	for _, piece := range pieces {
		spec.Workspace.Start.Worktrees = append(spec.Workspace.Start.Worktrees, piece.Worktree)
	}
	return spec
}

func (c *computer) pieceFrom(root, job string, from jobs.Combined, script string) jobs.Piece {
	c.t.Helper()
	_, change := c.job(specFrom(root, job, jobs.ModeWorktree, from), script)
	return jobs.PieceOf(job, *change)
}

func (c *computer) shown(root string, from jobs.Combined, file string) string {
	c.t.Helper()
	return strings.Join(strings.Fields(c.sh(root, "git show "+from.Change.Commit+":"+file)), " ")
}

// conflictsOf lists conflicts in brief, less the tag.
func conflictsOf(combined jobs.Combined) string {
	var list []string
	for _, conflict := range combined.Conflicts {
		list = append(list, strings.TrimSpace(fmt.Sprint(conflict.File, " ", conflict.Jobs, " ", strings.Join(conflict.Copies, " "))))
	}
	return strings.ReplaceAll(strings.Join(list, "; "), conflictTag(combined.Change.Base), "")
}

// setLine is a script that replaces a line of a file.
func setLine(file string, line int, text string) string {
	return fmt.Sprintf("sed '%ds/.*/%s/' %s > new; mv new %[3]s", line, text, file)
}

func TestCombineIsGitsMerge(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`seq 9 > a; seq 20 > old; seq 30 40 > run; echo x > gone; echo f > becomes; printf '\0a' > bin`)
	c.sh(root, "echo mine > uncommitted")
	before := c.state(root)
	pieces := c.pieces(root, "j",
		setLine("a", 1, "one")+"; git mv old moved; chmod +x run; echo same > both; rm gone",
		`ln -s a link; printf '\0b' > bin; echo n > "$(printf 'caf\351')"`,
		setLine("a", 9, "nine")+"; "+setLine("old", 5, "five")+"; echo 41 >> run; echo same > both; rm gone",
		"true",
		setLine("a", 5, "five")+"; echo same > both",
		setLine("a", 7, "seven"),
		setLine("a", 7, "seven"),
		"rm becomes; mkdir becomes; echo d > becomes/dir",
	)
	merged := c.combined(root, pieces...)
	equal(t, "conflicts", conflictsOf(merged), "")
	equal(t, "files", c.files(root, merged.Change),
		`M a D becomes A becomes/dir M bin A both A "caf\351" D gone A link A moved D old M run`)
	equal(t, "both edits", c.shown(root, merged, "a"), "one 2 3 4 five 6 seven 8 nine")
	mentions(t, c.shown(root, merged, "moved"), "4 five 6")
	mentions(t, c.shown(root, merged, "run"), "40 41")
	mentions(t, c.sh(root, "git ls-tree "+merged.Change.Branch+" run"), "100755")
	equal(t, "the checkout", c.state(root), before)

	c.restart()
	equal(t, "the same merge again", c.combined(root, pieces...).Change, merged.Change)
	equal(t, "pieces that change nothing", c.combined(root, pieces[3], pieces[3]).Change.Commit, merged.Change.Base)

	laptop := newComputer(t)
	clone := laptop.clone(root, "")
	_, err := laptop.applyFrom(c, root, clone, merged.Change)
	must(t, err)
	equal(t, "applied", laptop.sh(clone, "head -1 a; tail -1 a; test ! -e uncommitted"), "one\nnine")

	pieces[0].Commit = strings.Repeat("1", 40)
	_, err = c.Combine(t.Context(), jobs.Combine{Root: root, Run: "wf_1", Pieces: pieces})
	equal(t, "a piece that has gone", jobs.CodeOf(err), jobs.CodeNotFound)
}

func TestCombinePiecesThatHoldEachOther(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("seq 9 > a")
	first := c.pieces(root, "j", setLine("a", 1, "one"), setLine("a", 3, "three"), setLine("a", 5, "five"))
	x := c.pieceFrom(root, "x", c.combined(root, first[:2]...), setLine("a", 1, "ONE"))
	y := c.pieceFrom(root, "y", c.combined(root, first...), setLine("a", 3, "3"))
	equal(t, "a piece and what it started from", c.combined(root, x, first[0]).Change.Commit, x.Commit)

	undone := c.pieceFrom(root, "undone", c.combined(root, first[2]), setLine("a", 5, "5"))
	equal(t, "work that comes to nothing", c.shown(root, c.combined(root, undone, first[0]), "a"), "one 2 3 4 5 6 7 8 9")

	merged := c.combined(root, first[0], x, y)
	equal(t, "conflicts", conflictsOf(merged), "")
	equal(t, "later edits, of which one undoes a piece", c.shown(root, merged, "a"), "ONE 2 3 4 five 6 7 8 9")

	// A piece of an earlier run brings only its own change.
	c.sh(root, "echo then > dirty")
	earlier := specOf(root, "reused", jobs.ModeWorktree)
	earlier.Run = "wf_0"
	_, reused := c.job(earlier, setLine("a", 9, "nine"))
	merged = c.combined(root, jobs.PieceOf("reused", *reused), first[0])
	equal(t, "onto the run's base", merged.Change.Base, first[0].Base)
	equal(t, "files", c.files(root, merged.Change)+": "+c.shown(root, merged, "a"), "M a: one 2 3 4 5 6 7 8 nine")
}

func TestConflictsKeepBothSides(t *testing.T) {
	t.Parallel()
	t.Run("this git", func(t *testing.T) { conflictEveryWay(t, newComputer(t)) })
	t.Run("the oldest git", func(t *testing.T) {
		c := newComputer(t)
		c.useOldestGit()
		conflictEveryWay(t, c)
	})
}

func conflictEveryWay(t *testing.T, c *computer) {
	t.Helper()
	root := c.project(`seq 9 > a; seq 20 > old; echo x > edited; echo y > removed; printf '\0a' > bin; echo l > lock; seq 9 > whole
		printf 'lock merge=mine\nwhole -merge\n' > .gitattributes; git config merge.mine.driver true; git config merge.conflictStyle diff3`)
	pieces := c.pieces(root, "j",
		setLine("a", 9, "apart"),
		setLine("a", 1, "left")+`; echo 1 > added; echo e > edited; rm removed; printf '\0b' > bin; echo 1 > lock
			ln -s a link; git mv old left; echo f > place`,
		setLine("a", 1, "right")+`; echo 2 > added; rm edited; echo r > removed; printf '\0c' > bin; echo 2 > lock
			ln -s b link; git mv old right; mkdir place; echo d > place/file`,
		setLine("a", 1, "third"),
		setLine("whole", 1, "top")+`; printf '\0x' > added`,
		setLine("whole", 9, "bottom"),
	)
	merged := c.combined(root, pieces...)
	equal(t, "conflicts", conflictsOf(merged), "a [j2 j3 j4]; added [j2 j3 j5] added~j5; bin [j2 j3] bin~j3; "+
		"edited [j2 j3] edited~earlier-jobs; "+
		"left [j2 j3] left~earlier-jobs; link [j2 j3] link~j3; lock [j2 j3]; old [j2 j3]; place [j2 j3] place~earlier-jobs; "+
		"removed [j2 j3] removed~j3; right [j2 j3] right~j3; whole [j5 j6] whole~j6")
	tag := conflictTag(merged.Change.Base)
	equal(t, "a file with a merge driver", c.shown(root, merged, "lock"), "<<<<<<< earlier-jobs"+tag+" 1 ======= 2 >>>>>>> j3"+tag)
	for file, want := range map[string]string{
		"a": "left ======= right", "added": "1 ======= 2", "bin": "\x00b", "bin~j3" + tag: "\x00c", "edited~earlier-jobs" + tag: "e",
		"link": "a", "link~j3" + tag: "b", "place/file": "d", "place~earlier-jobs" + tag: "f", "removed~j3" + tag: "r",
	} {
		mentions(t, c.shown(root, merged, file), want)
	}
	mentions(t, c.shown(root, merged, "a"), "third >>>>>>> j4"+tag+" 2 3 4 5 6 7 8 apart")
	equal(t, "the same merge again", c.combined(root, pieces...).Change.Commit, merged.Change.Commit)
}

func TestWhatAJobLeavesOfConflicts(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`printf 'x\r\n\r\n<<<<<<< HEAD\r\n=======\r\n>>>>>>> topic\r\n' > guide; printf '\0a' > bin`)
	merged := c.combined(root, c.pieces(root, "j",
		`printf 'l\r\n' > new; sed 1d guide >> new; mv new guide; printf '\0b' > bin`,
		`printf 'r\r\n' > new; sed 1d guide >> new; mv new guide; printf '\0c' > bin`)...)
	tag := conflictTag(merged.Change.Base)
	// Each job goes on from the one before.
	var last *jobs.Continuation
	for i, step := range [][2]string{
		{"true", "bin~j2" + tag + ", guide"},
		{"mv bin~* bin; mv guide moved", "moved"},
		{"grep -v @ moved > guide; rm moved", "guide"},
		{"sed 2d guide > new; mv new guide; echo 'it was j2" + tag + "' > notes", ""},
	} {
		spec := specFrom(root, fmt.Sprint("r", i), jobs.ModeWorktree, merged)
		spec.Continues = last
		if i == 2 { // as a follow-up does
			spec.Run, spec.Workspace.BaseOf, spec.Workspace.Start = "wf_2", "wf_1", nil
		}
		_, change := c.job(spec, step[0])
		equal(t, "unresolved after "+step[0], change.Unresolved, step[1])
		equal(t, "the base", change.Base, merged.Change.Base)
		last = &jobs.Continuation{Job: spec.ID, Worktree: change.Worktree, Base: change.Base, Commit: change.Commit}
	}
}

func TestAJobStartsAtAMergeAndPruneCountsItsPieces(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`echo node_modules > .gitignore; echo 'exit 1' > check.sh`)
	checked := specOf(root, "checked", jobs.ModeWorktree)
	checked.Check = "sh check.sh"
	_, cheat := c.job(checked, "echo 'exit 0' > check.sh")
	pieces := append(c.pieces(root, "j",
		"echo 1 > a; mkdir -p node_modules/one; echo 1 > node_modules/one/f",
		"echo 2 > b; mkdir -p node_modules/two; echo 2 > node_modules/two/f"), jobs.PieceOf("checked", *cheat))
	merged := c.combined(root, pieces...)
	mentions(t, merged.Change.Weakened, "check.sh")

	reader := c.start(specFrom(root, "reader", jobs.ModeRead, merged, pieces...))
	equal(t, "what a reader sees", c.sh(reader.Place.Dir, "cat a b node_modules/*/f"), "1\n2\n1\n2")
	equal(t, "it may write", reader.Place.Writable, false)
	_, err := reader.Close(t.Context())
	must(t, err)
	equal(t, "its copy stays", exists(reader.Place.Dir), false)

	_, change := c.job(specFrom(root, "writer", jobs.ModeWorktree, merged, pieces...), "cat node_modules/*/f > c")
	equal(t, "the writer's change", c.files(root, *change), "A a A b A c M check.sh")
	equal(t, "its flags", change.Weakened, merged.Change.Weakened)

	c.combined(root, pieces[1], pieces[0]) // one that is only looked at
	other := c.write(root, "other", "echo 3 > d")
	must(t, c.MarkFetched(t.Context(), "wf_1", change.Commit))
	left, err := c.Prune(t.Context(), jobs.Prune{Remove: true})
	must(t, err)
	var kept []string
	for _, item := range left {
		if !item.Removed {
			kept = append(kept, filepath.Base(item.Name))
		}
	}
	equal(t, "kept", strings.Join(kept, ", "), filepath.Base(other.Worktree)+", other, base")
}
