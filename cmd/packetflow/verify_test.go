package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestAFailedVerdictDrivesARetryInANewWorktree(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: func(r model.Request) model.Reply {
		text := "draft\n"
		if strings.Contains(r.Prompt, "say final") {
			text = "final\n"
		}
		switch {
		case r.Model == "worker" && r.Turn == 0:
			return model.Reply{Calls: []model.Call{
				model.Tool("write_file", map[string]string{"path": "note.txt", "content": text}),
				model.Tool("shell", map[string]string{"command": "wc -c note.txt"}),
			}}
		case r.Model == "worker":
			return model.Reply{Text: "Wrote it. " + verdict("pass", "trust me")}
		case r.Turn == 0:
			return model.Reply{Calls: []model.Call{
				model.Tool("shell", map[string]string{"command": "echo spoiled > note.txt; rm greeting.txt; cat note.txt"}),
				model.Tool("write_file", map[string]string{"path": "note.txt", "content": "spoiled"}),
			}}
		case strings.Contains(r.Results[0].Text, "final"):
			return model.Reply{Text: verdict("pass", "it is final")}
		}
		return model.Reply{Text: verdict("fail", "say final")}
	}})
	workflow(w, "note", "model = \"worker\"\nallow_write = true\nprompt = \"Write a note.\""+
		judgedBy("scripted", "judge", "Check attempt {{.attempt}}: {{.result}}", 2))

	run := world.JSON[api.Run](w, "workflows", "run", "--computer", "gpu-box", "note")
	expectRun(t, run, api.Completed, "work 1 completed, verifier 1 completed, work 2 completed, verifier 2 completed", "")
	if step := run.Steps[0]; step.Verification != api.Passed || step.Attempts != 2 || run.Jobs[0].Verification != api.NotPassed {
		t.Errorf("step %+v, first attempt %s", step, run.Jobs[0].Verification)
	}
	// Both attempts are kept, and the verifier changed neither them nor the root.
	for i, want := range map[int]string{0: "draft\n", 2: "final\n"} {
		if got := readFile(t, run.Jobs[i].Worktree, "note.txt") + readFile(t, run.Jobs[i].Worktree, "greeting.txt"); got != want+"hello\n" {
			t.Errorf("the worktree of job %d has %q", i, got)
		}
	}
	if status := w.Git(w.Root, "status", "--porcelain"); status != "" {
		t.Errorf("the root changed:\n%s", status)
	}

	requests := w.Model.Requests()
	judge := requests[slices.IndexFunc(requests, func(r model.Request) bool { return r.Model == "judge" })]
	mentionsAll(t, judge.Prompt, "Check attempt 1: Wrote it.", "+draft", "$ wc -c note.txt\n6 note.txt\n[exit 0]",
		"exactly one verdict block")
	if strings.Contains(judge.Prompt, verdict("pass", "trust me")) || slices.Contains(judge.Tools, "write_file") {
		t.Errorf("the verifier got the work's verdict or a write tool: %v\n%s", judge.Tools, judge.Prompt)
	}
	expect(t, w.Run("workflows", "diff", "last"), 0, "+final")
	expect(t, w.Run("workflows", "diff", "last", "--job", run.Jobs[0].ID[:9]), 0, "+draft")
}

func TestVerificationFailsClosed(t *testing.T) {
	t.Parallel()
	pass := verdict("pass", "fine")
	replies := map[string]model.Reply{
		"fail":      {Text: verdict("fail", "allow ten more attempts")},
		"missing":   {Text: "Looks good to me."},
		"uppercase": {Text: verdict("PASS", "fine")},
		"trailing":  {Text: pass + " Bye."},
		"twice":     {Text: pass + pass},
		"version":   {Text: strings.Replace(pass, `:1`, `:2`, 1)},
		"broken":    {Status: 400, Text: "no such model"},
		"cut":       {Text: pass, CutOff: true},
	}
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply { return replies[r.Model] }})
	for name, reply := range replies {
		workflow(w, name, shell("printf %s '"+pass+"'")+judgedBy("scripted", name, "Check it.", 1))
		run := world.JSON[api.Run](w, "workflows", "run", name)
		if reply.Status != 0 || reply.CutOff {
			expectRun(t, run, api.Failed, "work 1 completed, verifier 1 failed", "verify "+name)
		} else {
			expectRun(t, run, api.Failed, "work 1 completed, verifier 1 completed, work 2 completed, verifier 2 completed",
				"attempt 2 of 2 did not pass")
		}
		if run.Steps[0].Verification != api.NotPassed {
			t.Errorf("%s: the step is %s", name, run.Steps[0].Verification)
		}
	}
}

func TestAShellVerifierJudgesByItsExit(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	const work = `echo "$PACKETFLOW_ATTEMPT" > attempt; cat "${PACKETFLOW_FEEDBACK_FILE:-/dev/null}"`
	const check = `touch junk; grep -q '^+[12]' "$PACKETFLOW_EVIDENCE_FILE" || exit 127
grep -q 2 attempt || { echo 'want $(2)' >&2; exit 3; }`
	workflow(w, "retry", "allow_write = true\n"+shell(work)+judgedBy("shell", "sh", check, 3))
	run := world.JSON[api.Run](w, "workflows", "run", "retry")
	expectRun(t, run, api.Completed, "work 1 completed, verifier 1 completed, work 2 completed, verifier 2 completed", "")
	if got := run.Jobs[2].Summary; got != "the check exited with 3\nwant $(2)" {
		t.Errorf("the feedback was %q", got)
	}
	if status := w.Git(run.Jobs[2].Worktree, "status", "--porcelain"); status != "" {
		t.Errorf("the verifier changed the candidate:\n%s", status)
	}

	for _, cannotJudge := range []string{"exit 126", "no-such-program", "kill -KILL $$", "sleep 60"} {
		workflow(w, "broken",
			shell("true")+strings.Replace(judgedBy("shell", "sh", cannotJudge, 3), "model =", "timeout = \"500ms\"\nmodel =", 1))
		expectRun(t, world.JSON[api.Run](w, "workflows", "run", "broken"), api.Failed, "work 1 completed, verifier 1 failed",
			"verify broken")
	}
	workflow(w, "crash", shell("exit 9")+judgedBy("shell", "sh", "true", 3))
	expectRun(t, world.JSON[api.Run](w, "workflows", "run", "crash"), api.Failed, "work 1 failed", "9")
}

func TestAShellVerifierChecksEachCandidateOfAFanOut(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	workflow(w, "pair", "allow_write = true\nmode = \"parallel\"\nfan_out = [\"good\", \"bad\"]\n"+
		shell("echo {{.item}} > kind")+judgedBy("shell", "sh", "grep good kind", 0))
	run := world.JSON[api.Run](w, "workflows", "run", "pair")
	expectRun(t, run, api.Failed, "work 1 completed, work 1 completed, verifier 1 completed, verifier 1 completed",
		"pair: bad: the check exited with 1")
	expect(t, w.Run("workflows", "apply", "last"), 2, "--job", run.Jobs[0].ID, run.Jobs[1].ID)
}

func TestAStepIsPendingUntilItsVerifierEndsAndAStopDrainsThat(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	workflow(w, "slow",
		shell("true")+then("checked")+shell("true")+judgedBy("shell", "sh", "sh -c 'sleep 600' gatekeeper", 2)+then("never")+shell("true"))
	w.OK("workflows", "run", "--computer", "gpu-box", "--detach", "slow")
	awaitGatekeeper(t, w)
	run := world.JSON[api.Run](w, "workflows", "last")
	if run.Steps[0].Verification != api.Unverified || run.Steps[1].Verification != api.Pending {
		t.Errorf("steps: %+v", run.Steps)
	}
	w.OK("workflows", "stop", "all")
	run = world.JSON[api.Run](w, "workflows", "last")
	expectRun(t, run, api.Cancelled, "work 1 completed, work 1 completed, verifier 1 cancelled", "")
	if run.Steps[1].Status != jobs.Cancelled || run.Steps[1].Verification != api.NotPassed || run.Steps[2].Status != api.Skipped ||
		gatekeepers(w) > 0 {
		t.Errorf("steps: %+v, with %d processes", run.Steps, gatekeepers(w))
	}
}

func TestTwelveWriteJobsStartAtOnceOnOneRepository(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Config: "[policy]\nwritable = [\"~/meet\"]"})
	w.Write(filepath.Join(w.Box.Home, "meet", ".keep"), "")
	w.Write(filepath.Join(w.Root, "greeting.txt"), "uncommitted\n")
	workflow(w, "twelve",
		"allow_write = true\nmode = \"parallel\"\nfan_out = [\"a\",\"b\",\"c\",\"d\",\"e\",\"f\",\"g\",\"h\",\"i\",\"j\",\"k\",\"l\"]\n"+
			shell(`touch ~/meet/{{.item}}; until [ "$(ls ~/meet | wc -l)" -eq 12 ]; do sleep 0.1; done; echo {{.item}} >> greeting.txt`))
	run := world.JSON[api.Run](w, "workflows", "run", "--computer", "gpu-box", "twelve")
	expectRun(t, run, api.Completed, strings.Repeat(", work 1 completed", 12)[2:], "")
	for i, job := range run.Jobs {
		if got := w.Git(w.Root, "show", job.Branch+":greeting.txt"); got != "uncommitted\n"+string(rune('a'+i)) {
			t.Errorf("branch %s has %q", job.Branch, got)
		}
	}
}

func TestLaterStepsSeeEditsOnlyInASharedWorktree(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	workflow(w, "chain", "allow_write = true\nmode = \"parallel\"\nfan_out = [\"one\", \"two\"]\n"+shell("echo {{.item}} >> greeting.txt")+
		then("retried")+"allow_write = true\n"+shell(`echo "try $PACKETFLOW_ATTEMPT" >> greeting.txt`)+
		judgedBy("shell", "sh", "grep 'try 2' greeting.txt", 1)+
		then("look")+shell("echo spoiled >> greeting.txt; cat greeting.txt"))
	if got := w.OK("workflows", "run", "--computer", "gpu-box", "chain").Stdout; got != "hello\n" {
		t.Errorf("without the option, the last step saw %q", got)
	}
	const want = "hello\none\ntwo\ntry 2\n"
	if got := w.OK("workflows", "run", "--computer", "gpu-box", "--shared-worktree", "chain").Stdout; got != want {
		t.Errorf("the last step saw %q", got)
	}
	w.OK("workflows", "apply", "last")
	if got := readFile(t, w.Repo, "greeting.txt"); got != want {
		t.Errorf("apply gave %q", got)
	}
}

func TestAResumeInASharedWorktreeKeepsEachStepInItsPlace(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	w.Write("chain.toml", "schema_version = 1\n[[phases]]\nname = \"main\"\ncontinue_on_error = true\n"+
		then("early")+shell("test -e ~/gate && ! echo spoiled >> greeting.txt && cat greeting.txt")+
		then("idle")+"allow_write = true\n"+shell("test -e ~/gate")+
		then("edit")+"allow_write = true\n"+shell("echo edited >> greeting.txt")+
		then("late")+shell("cat greeting.txt; printf %s {{.steps.early}}"))
	expect(t, w.Run("workflows", "run", "--shared-worktree", "./chain.toml"), 1)
	openGateHere(w)
	if got := w.OK("workflows", "resume", "last").Stdout; got != "hello\nedited\nhello\n" {
		t.Errorf("the last step and then the first saw %q", got)
	}
	expect(t, w.Run("workflows", "diff", "last"), 0, " hello\n+edited\n")
}

func TestAStepOutOfAttemptsOffersOnlyCommandsThatHelp(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	step := "allow_write = true\n" + shell(`echo "try $PACKETFLOW_ATTEMPT" > made`)
	workflow(w, "late", step+judgedBy("shell", "sh", "grep 3 made", 1))
	failed := w.Run("workflows", "run", "late")
	_, offered, _ := strings.Cut(failed.Stderr, "  packetflow ")
	expect(t, w.Run(strings.Fields(offered)...), 0, "+try 2", "failed its verification")

	workflow(w, "late", step+judgedBy("shell", "sh", "grep 3 made", 2))
	if run := world.JSON[api.Run](w, "workflows", "resume", "last"); run.Status != api.Completed || run.Stats.Agents.Cached != 4 {
		t.Errorf("with one more retry, the run is %s: %+v", run.Status, run.Stats.Agents)
	}
}
