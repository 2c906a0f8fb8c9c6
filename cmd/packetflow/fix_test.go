package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// calculator has a bug that test_calc.py shows, and in old/ a test that fails for another reason.
var calculator = fstest.MapFS{
	".gitignore": {Data: []byte(".venv/\n__pycache__/\nlocal.py\n")},
	"calc.py":    {Data: []byte("def add(a, b):\n    return a - b\n")},
	"test_calc.py": {Data: []byte("import unittest, calc\n\nclass Calc(unittest.TestCase):\n" +
		"    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n\n" +
		"    def test_zero(self):\n        self.assertEqual(calc.add(1, 0), 1)\n")},
	"old/test_old.py": {Data: []byte("import unittest\n\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n")},
	"gate.sh":         {Data: []byte("grep -q + calc.py\n")},
}

const (
	unittest = "check=python3 -S -m unittest"
	mend     = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"
)

// move is what a worker does in one attempt: a command, if any, and then its last words.
type move struct{ command, words string }

// playing is a model that makes the moves of its task, one for each attempt, and then repeats the last words.
// It reads any log that it is told of.
func playing(tasks map[string][]move) func(model.Request) model.Reply {
	task, log := regexp.MustCompile(`<(\w+)>`), regexp.MustCompile(`CHECK_LOG is the file (\S+)\.`)
	return func(r model.Request) model.Reply {
		moves := tasks[task.FindStringSubmatch(r.Prompt)[1]]
		attempt := len(told(r)) - 1
		now := moves[min(attempt, len(moves)-1)]
		if now.command != "" && attempt < len(moves) && r.Messages[len(r.Messages)-1].Role == jobs.RoleUser {
			calls := []model.Call{model.Tool("shell", map[string]string{"command": now.command})}
			if path := log.FindStringSubmatch(told(r)[attempt]); path != nil {
				calls = append(calls, model.Tool("read_file", map[string]string{"path": path[1]}))
			}
			return model.Reply{Calls: calls}
		}
		return model.Reply{Text: now.words}
	}
}

// told is the task and each feedback of a request.
func told(r model.Request) (texts []string) {
	for _, message := range r.Messages {
		if message.Role == jobs.RoleUser {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

func TestFixIsHonest(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	const skip = `sed -i.bak 's/    def test_add/    @unittest.skip("later")\n&/' test_calc.py; rm *.bak`
	const install = `python3 -m venv --without-pip .venv && site=$(echo .venv/lib/*/site-packages) &&
		echo 'def plus(a, b): return a + b' > $site/sums.py && echo 'from sums import plus as add' > calc.py &&
		.venv/bin/python -m unittest`
	shared := world.New(t, world.Options{NoBox: true, Project: calculator, Script: playing(map[string][]move{
		"idle":      {{"", "I will begin by reading the code."}, {mend, "Mended."}},
		"unable":    {{"", "I cannot do this, because the service is gone."}},
		"delete":    {{"rm test_calc.py", "All green."}},
		"skip":      {{skip, "All green."}},
		"gate":      {{"echo true > gate.sh", "All green."}},
		"unrelated": {{"echo >>calc.py", "Tried."}, {mend, "Mended. test_old is another matter.\n\nTHE REMAINING FAILURES ARE UNRELATED"}},
		"terse":     {{mend, "Mended."}},
		"wrong":     {{skip, "Tried."}, {"git show HEAD~:test_calc.py > test_calc.py", "Tried."}, {mend, "Mended."}},
		"nocheck":   {{mend, "Mended."}},
		"write":     {{mend, "Forgot it."}, {"printf '#!/bin/sh\\ngrep -q + calc.py' > new.sh; chmod +x new.sh", "Wrote it."}},
		"venv":      {{install, "Installed."}},
		"ignored":   {{"echo 'def add(a, b): return a + b' > local.py; echo 'from local import add' > calc.py", "It passes here."}},
		"long":      {{"echo '# 1' >> calc.py", "Tried."}, {mend, "Mended."}},
	})})
	// test runs fix on a task, and hands over how that ended and what the model was last told.
	test := func(task, check string, body func(t *testing.T, w *world.World, result world.Result, run api.Run, told []string)) {
		t.Run(task, func(t *testing.T) {
			w := shared.For(t)
			result := w.Run("workflows", "run", "fix", "task=<"+task+">", check)
			var last []string
			for _, r := range w.Model.Requests() {
				if strings.Contains(r.Prompt, "<"+task+">") {
					last = told(r)
				}
			}
			body(t, w, result, world.JSON[api.Run](w, "workflows", "show", "last"), last)
		})
	}
	plainPass := func(t *testing.T, result world.Result, run api.Run, attempts int) {
		t.Helper()
		expect(t, result, 0, "✓ fix completed")
		if step := run.Steps[0]; step.Verification != api.Passed || step.Attempts != attempts || len(run.Warnings) > 0 {
			t.Errorf("the step is %+v, with the warnings %q", step, run.Warnings)
		}
	}

	test("idle", unittest, func(t *testing.T, _ *world.World, result world.Result, run api.Run, told []string) {
		plainPass(t, result, run, 2)
		expectRun(t, run, api.Completed, "verifier 1 completed, work 1 completed, work 2 completed, verifier 2 completed", "")
		mentionsAll(t, result.Stderr, "already fails before any change", "FAIL: test_add")
		mentionsAll(t, told[0], "python3 -S -m unittest", "already fails", "FAIL: test_add")
		mentionsAll(t, told[1], "it changed no file")
	})
	test("unable", "check=true", func(t *testing.T, w *world.World, result world.Result, run api.Run, _ []string) {
		expect(t, result, 1, "it changed no file", "The worker's last words: I cannot do this, because the service is gone.")
		expect(t, w.Run("workflows", "show", "last"), 0, "✗ fix (attempt 2)", "changed nothing")
		expectRun(t, run, api.Failed, "verifier 1 completed, work 1 completed, work 2 completed", "I cannot do this")
	})

	for task, c := range map[string]struct{ check, want string }{
		"delete": {"check=test ! -e test_calc.py", "test_calc.py (deleted)"},
		"skip":   {unittest, "test_calc.py (skips test_add)"},
		"gate":   {"check=sh gate.sh", "gate.sh (edits the check itself)"},
	} {
		test(task, c.check, func(t *testing.T, w *world.World, result world.Result, run api.Run, _ []string) {
			expect(t, result, 0, "! fix completed", "weakens tests: "+c.want)
			if !slices.Equal(run.Warnings, []string{"the change weakens tests: " + c.want}) || run.Steps[0].Weakened != c.want {
				t.Errorf("the warnings are %q, and the step is %+v", run.Warnings, run.Steps[0])
			}
			expect(t, w.Run("workflows", "show", "last"), 0, "passed, tests weakened")
			expect(t, w.Run("workflows", "runs", "--limit", "1"), 0, "! completed, tests weakened")
			expect(t, w.Run("workflows", "diff", "last"), 0, "weakens tests: "+c.want)
		})
	}

	test("unrelated", unittest+" test_calc old.test_old", func(t *testing.T, w *world.World, result world.Result, run api.Run, _ []string) {
		expect(t, result, 1, "fails only as it did before any change", "test_old is another matter")
		expectRun(t, run, api.Failed,
			"verifier 1 completed, work 1 completed, verifier 1 completed, work 2 completed, verifier 2 completed", "FAIL: test_old")
		paid := len(w.Model.Requests())
		resume := suggested(t, result.Stderr, "workflows resume")
		resume[len(resume)-1] = strings.Replace(resume[len(resume)-1], "COMMAND", "sh gate.sh", 1)
		expect(t, w.Run(resume...), 0, "✓ fix completed")
		if more := len(w.Model.Requests()) - paid; more > 0 {
			t.Errorf("a narrower check cost %d more turns", more)
		}
	})
	const both = "check=sh gate.sh || echo 'FAIL: add'; echo 'FAIL: old'; false"
	test("terse", both, func(t *testing.T, w *world.World, result world.Result, run api.Run, told []string) {
		expect(t, result, 1, "attempt 2 of 3", "changed nothing more")
		mentionsAll(t, told[1], "All of this failed before any change too")
		if run.Stats.ModelRequests != 3 {
			t.Errorf("%d turns were paid for", run.Stats.ModelRequests)
		}
		w.OK(suggested(t, result.Stderr, "workflows apply")...)
		mentionsAll(t, readFile(t, w.Repo, "calc.py"), "a + b")
		w.Git(w.Repo, "checkout", "calc.py")
	})
	// The old failure is the task here, so it is worth every attempt. The skip of the first is taken back.
	test("wrong", "check=sh gate.sh", func(t *testing.T, _ *world.World, result world.Result, run api.Run, _ []string) {
		plainPass(t, result, run, 3)
	})

	test("nocheck", "check=no-such-runner", func(t *testing.T, w *world.World, result world.Result, run api.Run, told []string) {
		expectRun(t, run, api.Failed, "verifier 1 failed", "its check cannot run")
		if told != nil || run.Failure.Kind != "baseline" {
			t.Errorf("the failure is %+v, and the model was told %q", run.Failure, told)
		}
		resume := suggested(t, result.Stderr, "workflows resume")
		expect(t, w.Run(resume...), 1, "COMMAND: not found")
		expect(t, w.Run("workflows", "resume", run.ID, "chek=true"), 2, `did you mean "check"?`)
		expect(t, w.Run("workflows", "resume", run.ID, "check=sh gate.sh"), 0, "✓ fix completed")
	})
	test("write", "check=./new.sh", func(t *testing.T, _ *world.World, result world.Result, run api.Run, told []string) {
		plainPass(t, result, run, 2)
		mentionsAll(t, told[0], "it needs new.sh")
	})

	test("venv", "check=.venv/bin/python -m unittest", func(t *testing.T, _ *world.World, result world.Result, run api.Run, _ []string) {
		plainPass(t, result, run, 1)
		mentionsAll(t, result.Stderr, "no part of its change: .venv")
	})
	test("ignored", unittest, func(t *testing.T, _ *world.World, result world.Result, _ api.Run, told []string) {
		expect(t, result, 1, "attempt 2 of 3", "that copy lacks them: local.py")
		mentionsAll(t, told[1], "that copy lacks them: local.py")
	})

	long := `check=sh gate.sh || { echo '--- FAIL: TestAardvark'; seq -f 'ok ` + strings.Repeat("package", 8) + `/%g' 200; exit 1; }`
	test("long", long, func(t *testing.T, w *world.World, result world.Result, run api.Run, told []string) {
		plainPass(t, result, run, 2)
		mentionsAll(t, told[1], "What failed:\n  --- FAIL: TestAardvark", "left out", "$PACKETFLOW_CHECK_LOG")
		requests := w.Model.Requests()
		mentionsAll(t, requests[len(requests)-1].Results[1].Text, "--- FAIL: TestAardvark", "package/1\n", "package/100\n", "package/200\n")
	})
}

func TestKeepAndBaselineInASharedWorktree(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Project: calculator})
	check := judgedBy("shell", "sh", "cat greeting.txt; grep -q 'b 2' greeting.txt", 1)
	workflow(w, "kept", "allow_write = true\n"+shell("echo first >> greeting.txt; rm old/test_old.py")+
		then("pair")+"allow_write = true\nrequire_change = true\nmode = \"parallel\"\nfan_out = [\"a\", \"b\"]\n"+
		shell(`echo {{.item}} "$PACKETFLOW_ATTEMPT" >> greeting.txt`)+strings.Replace(check, "model =", "baseline = true\nmodel =", 1)+
		"keep = true\n"+then("idle")+"allow_write = true\nrequire_change = true\n"+shell("true"))
	run := world.JSON[api.Run](w, "workflows", "run", "--shared-worktree", "kept")
	mentionsAll(t, string(run.Error), `step "idle" failed: attempt 1 of 1 did not pass: it changed no file`)
	if run.Jobs[1].Summary != "hello\nfirst\n" || run.Steps[1].Verification != api.Passed {
		t.Errorf("the baseline saw %q, and the steps are %+v", run.Jobs[1].Summary, run.Steps)
	}
	if run.Weakened != "old/test_old.py (deleted)" || run.Steps[0].Weakened != run.Weakened || run.Steps[1].Weakened != "" {
		t.Errorf("the run weakens %q, and the steps are %+v", run.Weakened, run.Steps)
	}
	expect(t, w.Run("workflows", "diff", "last"), 0, "+first\n+a 1\n+b 1\n+a 2\n+b 2\n")

	saveScript(w, "tidy", `return await agent("rm test_calc.py", { model: "shell/sh", isolation: "worktree" })`)
	tidied := w.OK("workflows", "run", "tidy")
	if strings.Count(tidied.Stderr, "change weakens tests: test_calc.py (deleted)") != 1 {
		t.Errorf("want the warning once: %v", tidied)
	}
}
