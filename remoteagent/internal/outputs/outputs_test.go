package outputs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func inShell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "HERE=" + dir}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// written is the folder of a job that has run script in it.
func written(t *testing.T, s Store, job, script string) Folder {
	t.Helper()
	f, err := s.Of("run", job)
	succeed(t, err)
	succeed(t, f.Make())
	inShell(t, f.Dir, script)
	return f
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

const listFiles = "find . ! -type d | sort"

func TestAJobThatLeavesNoFileLeavesNoFolder(t *testing.T) {
	s := In(t.TempDir())
	for _, script := range []string{"true", "mkdir -p a/b; chmod 0 a"} {
		left, err := written(t, s, "job", script).Settle(func(text string) { t.Error(text) })
		if left != nil || err != nil {
			t.Errorf("%s has left %v (%v)", script, left, err)
		}
		same(t, inShell(t, s.dir, "ls -A"), "")
	}
}

func TestOddOutputsAreListedAndLaidOut(t *testing.T) {
	s := In(t.TempDir())
	f := written(t, s, "job", `mkdir d; echo one >d/f; chmod 0 d/f d; mkfifo pipe
ln -s "$HERE/d/f" last; ln -s ../up up; ln -s /data data`)
	var told string
	left, err := f.Settle(func(text string) { told = text })
	succeed(t, err)
	same(t, fmt.Sprint(left.Files, left.Bytes), "[{d/f 4} {data 0} {last 0} {up 0}] 4")
	same(t, told, `3 of the outputs cannot be fetched, such as "data", since it is a link that leads out of the outputs`)

	view, err := s.Shared(t.Context(), &jobs.Inputs{Run: "run", Key: "k", List: []jobs.Input{{Path: "a/b", Run: "run", Job: "job"}}})
	succeed(t, err)
	same(t, inShell(t, view.Dir, listFiles+"; find . -type f; readlink a/b/last"), "./a/b/d/f ./a/b/data ./a/b/last ./a/b/d/f d/f")
	_, err = s.Shared(t.Context(), &jobs.Inputs{Run: "run", Key: "k"})
	succeed(t, err)
	for _, in := range []jobs.Inputs{{}, {List: []jobs.Input{{Path: "a", Run: "run", Job: "gone"}}}} {
		in.Run, in.Key = "run", "other"
		if _, err := s.Shared(t.Context(), &in); err == nil || !strings.Contains(err.Error(), "pruned") {
			t.Errorf("inputs that have gone gave %v", err)
		}
	}
}

func TestTheListIsBoundedAndTheCountIsNot(t *testing.T) {
	left, err := written(t, In(t.TempDir()), "job", "for i in $(seq 250); do echo >$i; done").Settle(nil)
	succeed(t, err)
	same(t, fmt.Sprint(len(left.Files), left.Count, left.Bytes), "200 250 250")
}

func TestGatherTakesOnlyTheJobsOwnFiles(t *testing.T) {
	work, outside := t.TempDir(), t.TempDir()
	inShell(t, work, `mkdir -p runs/a src .venv/x sub/.git
touch runs/a/ckpt src/p.png src/m.py .venv/x/i.png sub/.git/g.png `+outside+`/u.png
ln -s `+outside+` linked; ln -s "$HERE/runs/a/ckpt" runs/last; echo code >code; ln -s ../code runs/code; chmod 500 runs/a`)
	s := In(t.TempDir())
	f, patterns := written(t, s, "job", "touch direct"), Patterns{"runs", "**/*.png", "linked/**"}
	unmatched, err := f.Gather(Work{work, work}, patterns, func(name string) bool { return name == ".venv" || name == "linked" })
	succeed(t, err)
	same(t, fmt.Sprint(unmatched), "[linked/**]")
	same(t, inShell(t, f.Dir, listFiles+"; readlink runs/last; cat runs/code"),
		"./direct ./runs/a/ckpt ./runs/code ./runs/last ./src/p.png a/ckpt code")
	same(t, inShell(t, work, listFiles+"; ls linked"), "./.venv/x/i.png ./code ./linked ./src/m.py ./sub/.git/g.png u.png")

	next := written(t, s, "next", "true")
	succeed(t, next.Inherit(t.Context(), f, Work{work, work}, patterns))
	same(t, inShell(t, next.Dir, listFiles), "./direct")
	same(t, inShell(t, work, "ls runs src; echo more >runs/a/ckpt; cat "+f.Dir+"/runs/a/ckpt"), "runs: a code last src: m.py p.png")
}

func TestOutputsThatChangeAfterAFetchAreNotFetched(t *testing.T) {
	s := In(t.TempDir())
	f := written(t, s, "job", "echo one >f")
	unfetched := func() string {
		items, err := s.Leftovers("run")
		succeed(t, err)
		return fmt.Sprint(items[0].Unfetched)
	}
	same(t, unfetched(), "true")
	stamp, err := f.Walk(func(Entry) error { return nil })
	succeed(t, err)
	succeed(t, f.markFetched(stamp))
	same(t, unfetched(), "false")
	succeed(t, os.WriteFile(filepath.Join(f.Dir, "f"), []byte("one\ntwo\n"), 0o600))
	same(t, unfetched(), "true")
	succeed(t, f.Remove())
	succeed(t, s.DropViews("run"))
	same(t, inShell(t, s.dir, "ls -A"), "")
}

func TestNoLinkLeadsTheAgentOutOfAJobsFolders(t *testing.T) {
	s, top, outside := In(t.TempDir()), t.TempDir(), t.TempDir()
	inShell(t, outside, "mkdir app; echo mine >app/f")
	inShell(t, top, "ln -s "+outside+" src; touch g")
	all, none := Patterns{"*"}, func(string) bool { return false }
	refused := func(what string, err error) {
		t.Helper()
		if err == nil {
			t.Errorf("%s followed a link", what)
		}
		same(t, inShell(t, outside, listFiles+"; cat app/f"), "./app/f mine")
	}

	linked := Work{Top: top, Dir: filepath.Join(top, "src", "app")}
	f := written(t, s, "job", "echo theirs >f; ln -s "+outside+"/app listed")
	_, err := f.Gather(linked, all, none)
	refused("the move of outputs", err)
	refused("the copy for a successor", written(t, s, "next", "true").Inherit(t.Context(), f, linked, all))

	replaced := written(t, s, "replaced", `rmdir "$HERE"; ln -s `+outside+` "$HERE"`)
	_, err = replaced.Gather(Work{top, top}, all, none)
	refused("the move into a folder that was replaced", err)

	parts, err := s.ReadOutputs(t.Context(), jobs.OutputRead{
		Jobs:   []jobs.Input{{Run: "run", Job: "job"}, {Run: "run", Job: "replaced"}},
		Pieces: []jobs.OutputPiece{{Path: []byte("listed/f"), Length: 5}, {Job: 1, Path: []byte("app/f"), Length: 5}},
	}, make([]byte, 10))
	succeed(t, err)
	for _, part := range parts {
		if part.Sent > 0 || part.Problem == "" {
			t.Errorf("a fetch read through a link: %+v", part)
		}
	}
}
