package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// table is a file with a line for each of 40 items, those up to done being marked, but for one.
func table(done, but int) string {
	var text strings.Builder
	for i := 1; i <= 40; i++ {
		state := "todo"
		if i <= done && i != but {
			state = "done"
		}
		fmt.Fprintf(&text, "%d %s\n\n", i, state)
	}
	return text.String()
}

// markTable saves a workflow whose n items each mark their line. The check of one fails until ~/mended exists.
func markTable(w *world.World, n, failing int) {
	check := fmt.Sprintf(`grep -qx {{.item}}' done' table.txt && { [ {{.item}} != %d ] || [ -e ~/mended ]; }`, failing)
	workflow(w, "mark", items(n)+fmt.Sprintf("min_passed = %d\nallow_write = true\n", n-1)+
		shell(`sed s/^{{.item}}' todo/'{{.item}}' done/' table.txt >new && mv new table.txt`)+judgedBy("shell", "sh", check, 0)+
		then("count")+"from = \"mark\"\n"+shell("grep -c done table.txt"))
}

func expectBranch(t *testing.T, w *world.World, branch, want string) {
	t.Helper()
	w.OK("workflows", "apply", "last", "--branch", branch)
	parents, files := w.Git(w.Repo, "rev-parse", branch+"^@"), w.Git(w.Repo, "diff", "--name-only", "HEAD", branch)
	if parents != w.Git(w.Repo, "rev-parse", "HEAD") || files != "table.txt" {
		t.Errorf("the branch changes %q, on %s", files, parents)
	}
	if got := w.Git(w.Repo, "show", branch+":table.txt"); strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("the branch has:\n%s", got)
	}
	expectFile(t, filepath.Join(w.Repo, "table.txt"), table(0, 0))
}

func TestFortyWritersMakeOneCommit(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Project: fstest.MapFS{"table.txt": {Data: []byte(table(0, 0))}}})
	markTable(w, 40, 17)
	w.Write("notes.txt", "synced, and no part of the change\n")
	start := []string{"workflows", "run", "--computer", world.Computer, "--sync", "mark"}
	expect(t, w.Run(start...), 2, "at least 81 jobs", "--max-agents 81")
	expect(t, w.Run(append(start, "--max-agents", "81", "--shared-worktree")...), 2, "a worktree of its own")

	ran := w.Run(append(start, "--max-agents", "81")...)
	expect(t, ran, 0, "! mark completed", "39 of 40 items passed, 1 failed", "mark: 17", "try the failed items again")
	run := world.JSON[api.Run](w, "workflows", "show", "last")
	failed := run.Steps[0].Items.Failures
	if ran.Stdout != "39\n" || run.FailedItems != 1 || len(failed) != 1 || failed[0].Item != "17" || len(run.Warnings) == 0 {
		t.Fatalf("the next step saw %q, and the run is %+v", ran.Stdout, run)
	}
	expect(t, w.Run("workflows", "runs"), 0, "completed, 1 item failed")
	expectBranch(t, w, "marked", table(40, 17))

	// Handed off, and then resumed for the one that failed.
	markTable(w, 3, 2)
	ran = w.OK(append(start, "--hand-off")...)
	expectBranch(t, w, "two", table(3, 2))
	w.Write(filepath.Join(w.Box.Home, "mended"), "")
	run = world.JSON[api.Run](w, suggested(t, ran.Stderr, "workflows resume")...)
	if agents := run.Stats.Agents; string(run.Result) != `"3\n"` || run.FailedItems != 0 || agents.Total-agents.Cached != 3 {
		t.Errorf("want only the item, its verifier and the next step again: %+v", run)
	}
	expectBranch(t, w, "three", table(3, 0))
}

func TestItemsOutliveTheControllerAndTheLimit(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Config: mayLeaveEffects})
	log := effects(w)
	// The first item waits, while the second passes and the third needs a retry.
	work := "echo {{.item}}.$PACKETFLOW_ATTEMPT >>~/effects/log; [ {{.item}} != 1 ] || { " + awaitGate + "; }"
	workflow(w, "w", items(3)+shell(work)+judgedBy("shell", "sh", "[ {{.item}}.{{.attempt}} != 3.1 ]", 1))
	w.OK("workflows", "run", "--computer", world.Computer, "--detach", "--max-agents", "7", "w")
	w.Await("last", "two items to pass", func(run api.Run) bool {
		return len(run.Steps) > 0 && run.Steps[0].Items != nil && run.Steps[0].Items.Passed == 2
	})
	awaitGatekeeper(t, w)
	crashController(t, w)
	openGateThere(w)

	ended := w.Run("workflows", "attach", "last")
	expect(t, ended, 1, "of 7 a run", "--max-agents 12")
	run := world.JSON[api.Run](w, suggested(t, ended.Stderr, "workflows resume")...)
	done := strings.Fields(readFile(t, log))
	slices.Sort(done)
	if run.Status != api.Completed || len(run.Jobs) != 8 || strings.Join(done, " ") != "1.1 2.1 3.1 3.2" {
		t.Errorf("the work was %v, and the run is %+v", done, run)
	}

	saveScript(w, "three", "for (const n of [1, 2, 3]) await sh(`echo ${n}`); return 'all three'")
	paused := w.Run("workflows", "run", "three", "--max-agents", "2")
	expect(t, paused, 1, "limit of 2 calls")
	expect(t, w.Run(suggested(t, paused.Stderr, "workflows resume")...), 0, "all three")
	expect(t, w.Run("workflows", "run", "three", "--max-agents", "0"), 2, "at least 1")
}

func TestStepsWorkOnAChange(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		if strings.HasPrefix(r.Prompt, "Judge") {
			return model.Reply{Text: verdict("pass", "good")}
		}
		return obedient(r)
	}})
	clash := items(2) + "allow_write = true\n" + shell("echo {{.item}} >greeting.txt")
	read := func(from string) string {
		return then("read") + "from = \"" + from + "\"\n" + shell("cat greeting.txt") +
			judgedBy("shell", "sh", "grep -x both greeting.txt", 0)
	}
	workflow(w, "edit", clash)
	expect(t, w.Run(suggested(t, w.OK("workflows", "run", "edit").Stderr, "workflows diff")...), 0, "conflict in greeting.txt")

	workflow(w, "edit", clash+read("edit"))
	expect(t, w.Run("workflows", "run", "edit"), 1, "conflict in greeting.txt", `"edit: 1"`, `"edit: 2"`, `from = "edit"`)

	const resolve = `prompt = 'call shell {"command": "echo both >greeting.txt"}'`
	const checked = "\n[phases.steps.verify]\nprovider = \"shell\"\nmodel = \"sh\"\nbaseline = true\n" +
		"pass_contract = \"packetcode-workflow-verdict-v1\"\nprompt = \"grep -x both greeting.txt\""
	workflow(w, "edit", clash+then("resolve")+"from = \"edit\"\nallow_write = true\nrequire_change = true\n"+resolve+checked+
		then("add")+"from = \"resolve\"\nallow_write = true\n"+shell("echo new >new.txt")+checked+
		then("idle")+"from = \"add\"\nallow_write = true\n"+shell("true")+judgedBy("scripted", "model", "Judge it.", 0)+read("idle"))
	run := world.JSON[api.Run](w, "workflows", "resume", "last")
	baseline := slices.IndexFunc(run.Jobs, func(job api.Job) bool { return strings.HasPrefix(job.Label, "baseline") })
	if string(run.Result) != `"both\n"` || run.Stats.Agents.Cached != 2 || run.Jobs[baseline].Label != "baseline of add" ||
		run.Jobs[baseline].Verification != api.Passed {
		t.Fatalf("%+v", run)
	}
	requests := w.Model.Requests()
	if evidence := requests[len(requests)-1].Prompt; !strings.Contains(evidence, "It changed no file itself") {
		t.Errorf("the verifier was told:\n%s", evidence)
	}
	expect(t, w.Run("workflows", "diff", "last"), 0, "+both", "+new")

	workflow(w, "inner", items(2)+"allow_write = true\n"+shell("echo made >file{{.item}}")+then("b")+"from = \"inner\"\n"+shell("ls file*"))
	saveScript(w, "outer", "return await workflow('inner')")
	expect(t, w.Run("workflows", "run", "outer"), 0, "file1\nfile2")
	expect(t, w.Run("workflows", "diff", "last"), 0, "b/file1", "b/file2")
}

func TestReviewKeepsWhatItHas(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		if strings.Contains(r.Prompt, "Your angle is security") {
			return callsTool("read_file", map[string]string{"path": "greeting.txt"})
		}
		if _, reports, ok := strings.Cut(r.Prompt, "<reports>"); ok {
			return model.Reply{Text: reports}
		}
		return model.Reply{Text: "[high] greeting.txt:1 - a finding"}
	}})
	ran := w.Run("workflows", "run", "review")
	expect(t, ran, 1, "review failed")
	if strings.Count(ran.Stdout, "a finding\n") != 3 || !strings.Contains(ran.Stderr, "1 of 4 items did not pass:\n  - security: ") {
		t.Errorf("want three reports, and a word of the fourth: %v", ran)
	}
}

func TestItemsStopAtTheBudgetAndCanBeContinued(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		return model.Reply{Text: "You said: " + r.Prompt}
	}})
	workflow(w, "w", items(3)+"max_parallel = 1\nprompt = \"Do {{.item}}.\""+judgedBy("shell", "sh", "[ {{.item}} != 3 ]", 0))
	// Each reply costs 110 tokens.
	run := world.JSON[api.Run](w, "workflows", "run", "w", "--budget", "150")
	if items := run.Steps[0].Items; run.Status != api.Failed || run.Failure.Kind != "budget" || items.Passed != 1 || items.Failed != 0 {
		t.Fatalf("%+v, with the items %+v", run, items)
	}
	expect(t, w.Run("workflows", "resume", "last", "--budget", "0"), 1, "You said: Do 2.", "1 of 3 items did not pass")
	expect(t, w.Run("workflows", "continue", run.ID, "--job", "w: 2", "More."), 0, "verify w")
	expect(t, w.Run("workflows", "continue", run.ID, "--job", "w: 3", "More."), 1, "did not pass")
}
