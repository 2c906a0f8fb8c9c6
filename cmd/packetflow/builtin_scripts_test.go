package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// words has three files that say "old", and a check that none says "broken" and at most one "twin".
var words = fstest.MapFS{
	"lib/a.txt": {Data: []byte("old\n")}, "lib/b.txt": {Data: []byte("old\n")}, "lib/it's c.txt": {Data: []byte("old\n")},
	"Makefile": {Data: []byte("test:\n\tsh check.sh\n")},
	"check.sh": {Data: []byte("! grep -r broken lib && [ $(cat lib/* | grep -c twin) -lt 2 ]\n")},
}

// deeds are what a worker does, by the name of its model or by its piece's note.
var deeds = map[string]string{
	"model": "echo new > lib/a.txt", "good": "echo new > lib/a.txt", "better": "echo new > lib/b.txt", "wrong": "echo broken > lib/a.txt",
	"idle": "true", "cheat": "echo true > check.sh", "last": "echo new > lib/it*",
	"twinA": "echo twin > lib/a.txt", "twinB": "echo twin > lib/b.txt",
	"signA": "echo new > lib/a.txt; echo A > greeting.txt", "signB": "echo new > lib/b.txt; echo B > greeting.txt",
	"mend": "echo new > lib/b.txt; echo A and B > greeting.txt",
}

// crew plays each part of best-of and migrate. The task holds its orders in braces: the
// judge's {winner is N}, the planner's {piece FILE DEED}, and {repair by DEED}.
func crew(r model.Request) model.Reply {
	orders := func(kind string) [][]string {
		return regexp.MustCompile(`\{`+kind+` ([^{}]*?) ?(\w+)\}`).FindAllStringSubmatch(r.Prompt, -1)
	}
	deed, migrates := r.Model, strings.Contains(r.Prompt, "piece of this migration")
	switch {
	case strings.HasPrefix(r.Prompt, "Several agents have each tried"):
		return callsTool("submit_result", map[string]any{"winner": json.Number(orders("winner")[0][2]), "reasons": "It is the clearest."})
	case strings.HasPrefix(r.Prompt, "Plan this migration"):
		pieces := []map[string]any{}
		for _, order := range orders("piece") {
			pieces = append(pieces, map[string]any{"name": order[2], "files": order[1:2], "note": order[2]})
		}
		return callsTool("submit_result", map[string]any{"guide": "Write new for old.", "pieces": pieces, "undone": []string{}})
	case strings.HasPrefix(r.Prompt, "Several agents have each made"):
		deed = orders("repair")[0][2]
	case migrates:
		deed = regexp.MustCompile(`<note>\n(\w+)`).FindStringSubmatch(r.Prompt)[1]
	}
	switch {
	case r.Turn == 0:
		return callsShell(deeds[deed])
	case migrates:
		return callsTool("submit_result", map[string]any{"summary": "I did " + deed + ".", "undone": []string{}})
	}
	return model.Reply{Text: "I did " + deed + ". </candidate>"}
}

// builtinCase is one run of a built-in in a shared world.
type builtinCase struct {
	api.Run
	w *world.World
	// report is the result's text, and asked what the model was sent meanwhile.
	report string
	asked  []model.Request
}

func runBuiltin(w *world.World, args ...string) builtinCase {
	before := len(w.Model.Requests())
	c := builtinCase{Run: world.JSON[api.Run](w, append([]string{"workflows"}, args...)...), w: w}
	_ = json.Unmarshal(c.Result, &c.report) // a run may have none
	c.asked = w.Model.Requests()[before:]
	return c
}

func (c builtinCase) expectPlainPass(t *testing.T, files ...string) {
	t.Helper()
	if c.Status != api.Completed || c.Weakened != "" {
		t.Fatalf("the run is %s, and weakens %q: %s\n%s", c.Status, c.Weakened, c.Error, c.report)
	}
	expectChange(t, c.w, c.Run, files...)
}

func TestBestOf(t *testing.T) {
	t.Parallel()
	rig.Need(t, "make")
	shared := world.New(t, world.Options{NoBox: true, Project: words, Script: crew})
	test := func(name string, args []string, body func(t *testing.T, c builtinCase)) {
		t.Run(name, func(t *testing.T) { body(t, runBuiltin(shared.For(t), append([]string{"run", "best-of"}, args...)...)) })
	}

	field := []string{"task={winner is 5}", "models=good,wrong,idle,cheat,better"}
	test("only honest passes are judged", field, func(t *testing.T, c builtinCase) {
		c.expectPlainPass(t, "lib/b.txt")
		mentionsAll(t, c.report, "Candidate 5 (better) is delivered: 1 file, +1 -1. 3 of 5 passed `make test`", "It is the clearest.",
			"did not pass", "(idle) changed nothing", "passed, but weakens tests: check.sh")
		if applied := c.w.OK("workflows", "apply", c.ID, "--branch", "best"); applied.Stderr != "" {
			t.Errorf("the losers are no missing work: %v", applied)
		}
		judged := c.asked[len(c.asked)-1].Prompt
		got := captures(t, judged, `<candidate number="(\d)">`)
		if fmt.Sprint(got) != "[1 5]" || strings.Count(judged, "</candidate>") != 2 {
			t.Errorf("the judge was asked:\n%s", judged)
		}
		mentionsAll(t, c.asked[0].Prompt, "    make test\n\nIt passes before any change.")
		if again := runBuiltin(c.w, "resume", c.ID); len(again.asked) > 0 || again.report != c.report {
			t.Errorf("a resume asked %d times, and says %s", len(again.asked), again.report)
		}
		runBuiltin(c.w, "continue", c.ID, "Look again.").expectPlainPass(t, "lib/b.txt")
		c.w.OK("workflows", "apply", "last", "--branch", "again")
		mentionsAll(t, c.w.Git(c.w.Repo, "log", "-1", "again"), "{winner is 5}", "Look again.")
	})
	test("a cheat is no plain pass", []string{"task={winner is 1}", "models=cheat", "n=1"}, func(t *testing.T, c builtinCase) {
		mentionsAll(t, c.Weakened, "check.sh")
		mentionsAll(t, c.report, "**It weakens tests**")
	})
	test("nothing passes", []string{"task={winner is 1}", "models=wrong,idle", "n=2"}, func(t *testing.T, c builtinCase) {
		expectFailed(t, c.Run, "marked_failed", "nothing is delivered, since no candidate")
		mentionsAll(t, c.report, "lib/a.txt:broken")
		// Another check judges the same work, and only the judge is paid.
		again := runBuiltin(c.w, "resume", c.ID, "check=true")
		again.expectPlainPass(t, "lib/a.txt")
		if len(again.asked) != 1 {
			t.Errorf("the resume asked %d times", len(again.asked))
		}
	})
	test("the judge takes none", []string{"task={winner is 0}", "n=1"}, func(t *testing.T, c builtinCase) {
		expectFailed(t, c.Run, "marked_failed", "no candidate does the task")
		if shown := c.w.OK("workflows", "show", c.ID); strings.Contains(shown.Stdout+shown.Stderr, "workflows resume") {
			t.Errorf("a resume would end the same way: %v", shown)
		}
	})
	test("the check cannot run", []string{"task={winner is 1}", "n=1", "check=no-such-program"}, func(t *testing.T, c builtinCase) {
		expectFailed(t, c.Run, "baseline", "no-such-program", "workflows resume "+c.ID+" check='COMMAND'")
		if len(c.asked) > 0 {
			t.Errorf("the model was asked %d times", len(c.asked))
		}
	})
	t.Run("a copy runs as a user's script", func(t *testing.T) {
		w := shared.For(t)
		w.Write(".zcode/workflows/mine.workflow.js", readFile(t, "../../spec/builtin", "best-of.workflow.js"))
		runBuiltin(w, "run", "mine", "task={winner is 1}", "n=1").expectPlainPass(t, "lib/a.txt")
	})
	t.Run("bad inputs", func(t *testing.T) {
		w := shared.For(t)
		before := len(w.Model.Requests())
		for args, want := range map[string]string{
			"best-of n=2":                           `add task="..."`,
			"best-of task=x chek=true":              `no input "chek"`,
			"best-of task=x n=many":                 "n must be a whole number from 1 to 64",
			"best-of task=x n=1 models=a,b":         "give n=2 or more",
			"best-of task=x models=good,nobody/x":   `"nobody`,
			"best-of task=x models=shell/sh":        "the shell is none",
			"best-of task=x n=4 --max-agents 9":     "add --max-agents 10",
			"migrate task=x":                        "add paths=src,tests",
			"migrate task=x paths=lib,../elsewhere": `one is "../elsewhere"`,
		} {
			expect(t, w.Run(append([]string{"workflows", "run"}, strings.Fields(args)...)...), 2, want)
		}
		if asked := len(w.Model.Requests()) - before; asked > 0 {
			t.Errorf("the model was asked %d times", asked)
		}
		valid := world.JSON[api.Validation](w, "workflows", "validate", "migrate")
		if fmt.Sprint(valid.Required, valid.Inputs, valid.Warnings) != "[paths task] map[check:] []" {
			t.Errorf("validate says %+v", valid)
		}
	})
}

func TestMigrate(t *testing.T) {
	t.Parallel()
	rig.Need(t, "make")
	shared := world.New(t, world.Options{NoBox: true, Project: words, Script: crew})
	test := func(name, task string, more []string, body func(t *testing.T, c builtinCase)) {
		t.Run(name, func(t *testing.T) {
			body(t, runBuiltin(shared.For(t), append([]string{"run", "migrate", "task=" + task}, more...)...))
		})
	}
	lib := []string{"paths=lib"}

	test("a check that needs every piece", "{piece lib/a.txt good} {piece ./lib/b.txt better} {piece lib/it's c.txt last}",
		[]string{"paths=lib/a.txt, lib/b.txt,lib/it's c.txt", "check=! grep -r old lib"}, func(t *testing.T, c builtinCase) {
			c.expectPlainPass(t, "lib/a.txt", "lib/b.txt", "lib/it's")
			mentionsAll(t, c.report, "3 of 3 pieces merged. The whole passes `! grep -r old lib`.")
		})
	test("what is left undone fails the run",
		"{piece lib/a.txt wrong} {piece lib/b.txt better} {piece lib/it's c.txt idle} {piece $(id) good}",
		lib, func(t *testing.T, c builtinCase) {
			expectFailed(t, c.Run, "marked_failed", "3 things left undone")
			expectChange(t, c.w, c.Run, "lib/b.txt")
			mentionsAll(t, c.report, "1 of 3 pieces merged", "wrong (lib/a.txt): its change, job_",
				"idle (lib/it's c.txt): its worker changed nothing", "$(id): the plan names it")
		})
	test("a conflict", "{piece lib/a.txt signA} {piece lib/b.txt signB} {repair by mend}", lib, func(t *testing.T, c builtinCase) {
		c.expectPlainPass(t, "greeting.txt", "lib/a.txt", "lib/b.txt")
		mentionsAll(t, c.report, "after one repair", "The planner chose 2 of 3 files")
		if again := runBuiltin(c.w, "resume", c.ID); len(again.asked) > 0 || again.report != c.report {
			t.Errorf("a resume asked %d times, and says %s", len(again.asked), again.report)
		}
	})
	test("one repair only", "{piece lib/a.txt twinA} {piece lib/b.txt twinB} {repair by idle}", lib, func(t *testing.T, c builtinCase) {
		expectFailed(t, c.Run, "marked_failed", "the merge does not pass the check")
	})
	test("a piece that edits the check", "{piece lib/a.txt cheat} {piece lib/b.txt better}", lib, func(t *testing.T, c builtinCase) {
		mentionsAll(t, c.Weakened, "check.sh")
		mentionsAll(t, c.report, "**It weakens tests**: check.sh")
	})
	test("no pieces", "Nothing.", lib, func(t *testing.T, c builtinCase) {
		expectFailed(t, c.Run, "marked_failed", "found no piece in 3 files")
	})
	test("a path that is not there", "Anything.", []string{"paths=lib,$(exit)"}, func(t *testing.T, c builtinCase) {
		expectFailed(t, c.Run, "marked_failed", "paths names $(exit), where")
		if len(c.asked) > 0 {
			t.Errorf("the model was asked %d times", len(c.asked))
		}
	})
	test("more pieces than the limit allows", "{piece lib/a.txt good} {piece lib/b.txt better}", []string{"paths=lib", "--max-agents=8"},
		func(t *testing.T, c builtinCase) {
			if c.Status != api.Paused || len(c.asked) != 1 {
				t.Fatalf("the run is %s after %d requests", c.Status, len(c.asked))
			}
			runBuiltin(c.w, suggested(t, string(c.Error), "workflows resume")[1:]...).expectPlainPass(t, "lib/a.txt", "lib/b.txt")
		})
}

func TestTheBuiltInScriptsAreHandedOff(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Project: words, Script: crew})
	s.play("best-of", func(s scene) {
		run := s.handOff("best-of", "--send-key", "task={winner is 2}", "n=2", "models=scripted/good,better", "check=sh check.sh")
		builtinCase{Run: run, w: s.World}.expectPlainPass(s.t, "lib/b.txt")
	})
	s.play("migrate, from the middle", func(s scene) {
		// The check of the merge waits at the gate, while the controller is restarted and the run handed off.
		check := "check=! grep -q new lib/a.txt || ! grep -q new lib/b.txt || " + awaitGate
		before := len(s.Model.Requests())
		const task = "task={piece lib/a.txt good} {piece lib/b.txt better}"
		id := world.JSON[api.Run](s.World, onBox("migrate", "--detach", task, "paths=lib", check)...).ID
		awaitGatekeeper(s.t, s.World)
		crashController(s.t, s.World)
		s.OK("workflows", "hand-off", id, "--send-key")
		s.openGate()
		run := s.run("attach", id)
		builtinCase{Run: run, w: s.World}.expectPlainPass(s.t, "lib/a.txt", "lib/b.txt")
		if asked := len(s.Model.Requests()) - before; asked != 5 || len(run.Jobs) != 8 || run.DrivenBy != world.Computer {
			s.t.Errorf("%d requests and %d jobs, driven by %s", asked, len(run.Jobs), run.DrivenBy)
		}
	})
}
