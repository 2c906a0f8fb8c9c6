package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestTheAgentGuardCountsWorkAndVerifiers(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	workflow(w, "wide", "mode = \"parallel\"\nfan_out = ["+strings.Repeat(`"x",`, 17)+"]\n"+shell("true"))
	expect(t, w.Run("workflows", "run", "wide"), 2, "at least 17 jobs", "toml_agents")

	workflow(w, "stubborn",
		"mode = \"parallel\"\nfan_out = [\"a\", \"b\", \"c\", \"d\"]\n"+shell("true")+judgedBy("shell", "sh", "false", 9))
	expect(t, w.Run("workflows", "validate", "stubborn"), 0, "50", "16")
	run := world.JSON[api.Run](w, "workflows", "run", "stubborn")
	if run.Status != api.Failed || run.Failure.Kind != "agent_limit" || len(run.Jobs) != 15 {
		t.Errorf("%s after %d jobs: %s", run.Status, len(run.Jobs), run.Error)
	}
}

func TestTheBudgetIsCheckedBeforeEachAttemptAndVerifier(t *testing.T) {
	t.Parallel()
	// Each reply costs 110 tokens, and the jobs go one at a time.
	w := world.New(t, world.Options{NoBox: true, Config: "[limits]\nconcurrent_jobs = 1", Script: func(r model.Request) model.Reply {
		if strings.HasPrefix(r.Prompt, "Judge 2") {
			return model.Reply{Text: verdict("pass", "good")}
		}
		return model.Reply{Text: verdict("fail", "again")}
	}})
	workflow(w, "costly",
		"mode = \"parallel\"\nfan_out = [\"a\", \"b\"]\nprompt = \"Do {{.item}}.\""+judgedBy("scripted", "model", "Judge {{.attempt}}.", 2))

	const first, second = "work 1 completed, work 1 completed", ", verifier 1 completed"
	run := world.JSON[api.Run](w, "workflows", "run", "costly", "--budget", "100")
	expectRun(t, run, api.Failed, first, "the token budget is spent (220 of 100)")
	run = world.JSON[api.Run](w, "workflows", "resume", "last", "--budget", "330")
	expectRun(t, run, api.Failed, first+second, "(330 of 330)")
	run = world.JSON[api.Run](w, "workflows", "resume", "last", "--budget", "1000")
	expectRun(t, run, api.Completed, first+second+", work 2 completed, work 2 completed, verifier 2 completed", "")
	s := run.Stats
	if len(w.Model.Requests()) != 6 || s.ModelRequests != 6 || s.Tokens.Total != 660 || *s.Budget.Remaining != 340 || s.Agents.Cached != 3 {
		t.Errorf("%d requests, and %+v", len(w.Model.Requests()), s)
	}
}

func TestTheJobLimitHoldsOverAllRuns(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Config: "[limits]\nconcurrent_jobs = 3"})
	workflow(w, "pair", "mode = \"parallel\"\nfan_out = [\"a\", \"b\"]\n"+shell("until [ -e ~/gate ]; do sleep 0.05; done"))
	first := world.JSON[api.Run](w, "workflows", "run", "pair", "--detach")
	w.Await(first.ID, "both jobs", func(run api.Run) bool { return run.Stats.Agents.Running == 2 })
	w.OK("workflows", "run", "pair", "--detach")
	w.Await("last", "one job to run and one to queue", func(run api.Run) bool { return outline(run) == "work 1 running, work 1 queued" })
	openGateHere(w)
	second := world.JSON[api.Run](w, "workflows", "attach", "last")
	first = world.JSON[api.Run](w, "workflows", "attach", first.ID)
	queued, freed := second.Jobs[1].Started, false
	for _, job := range append(first.Jobs, second.Jobs[0]) {
		freed = freed || !job.Ended.After(queued)
	}
	if second.Status != api.Completed || !freed {
		t.Errorf("the fourth job began before any other had ended: %+v", second.Jobs)
	}
}

func TestAFailureCancelsItsSiblingsAndMayLetLaterStepsRun(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	steps := "mode = \"parallel\"\nfan_out = [\"600\", \"nonsense\"]\n" + shell("sleep {{.item}}") + then("after") +
		shell("printf %s {{.steps.naps}}")
	workflow(w, "naps", steps)
	run := world.JSON[api.Run](w, "workflows", "run", "naps")
	expectRun(t, run, api.Failed, "work 1 cancelled, work 1 failed", "naps: nonsense")
	if run.Steps[1].Status != api.Skipped || string(run.Result) != "null" {
		t.Errorf("steps %+v, result %s", run.Steps, run.Result)
	}

	path := filepath.Join(w.Repo, ".packetcode/workflows/naps.toml")
	w.Write(path, strings.Replace(readFile(t, path), "[[phases]]\n", "[[phases]]\ncontinue_on_error = true\n", 1))
	run = world.JSON[api.Run](w, "workflows", "run", "naps")
	expectRun(t, run, api.Failed, "work 1 cancelled, work 1 failed, work 1 completed", "naps: nonsense")
	if got := run.Jobs[2].Summary; got != string(run.Error) || !strings.Contains(got, "invalid time") {
		t.Errorf("the later step got %q", got)
	}
}

func TestSummariesAreBoundInFanOutOrder(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		return model.Reply{Text: r.Model + " as " + r.System[:6] + " on " + r.Prompt}
	}})
	workflow(w, "order", "bind = \"naps\"\nmode = \"parallel\"\nfan_out = [\"0.3\", \"0\"]\n"+shell("sleep {{.item}}; echo {{.item}}")+
		then("say")+"model = \"other\"\nsystem_prompt = \"Pirate.\"\nprompt = \"{{.steps.naps}}{{.inputs.end}}\"")
	if got := w.OK("workflows", "run", "order", "end=$(x) {{.y}}").Stdout; got != "other as Pirate on 0.3\n\n0\n$(x) {{.y}}\n" {
		t.Errorf("got %q", got)
	}
}

func TestASpentQuotaPausesTheRunAndResumeRepeatsOnlyThat(t *testing.T) {
	t.Parallel()
	var w *world.World
	w = world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		if r.Prompt == "second" && len(w.Model.Requests()) == 2 {
			return model.Reply{Status: 429,
				Body: `{"error":{"message":"You exceeded your current quota","type":"insufficient_quota","code":"insufficient_quota"}}`}
		}
		return model.Reply{Text: r.Prompt}
	}})
	workflow(w, "two", "prompt = \"first\""+then("second")+"prompt = \"second\"")
	run := world.JSON[api.Run](w, "workflows", "run", "two")
	expectRun(t, run, api.Paused, "work 1 completed, work 1 failed", "quota")
	resumed := world.JSON[api.Run](w, "workflows", "resume", run.ID)
	expectRun(t, resumed, api.Completed, "work 1 completed, work 1 failed, work 2 completed", "")
	if want := (api.Agents{Total: 2, Completed: 2, Cached: 1}); resumed.ID != run.ID || resumed.Stats.Agents != want {
		t.Errorf("run %s has %+v", resumed.ID, resumed.Stats.Agents)
	}
}

func TestReuseTakesACancelledRunsResults(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	workflow(w, "two", shell("echo $$")+then("second")+shell("until [ -e ~/gate ]; do sleep 0.05; done; printf %s {{.steps.two}}"))
	w.OK("workflows", "run", "two", "--detach")
	old := w.Await("last", "the second step", func(run api.Run) bool { return outline(run) == "work 1 completed, work 1 running" })
	expect(t, w.Run("jobs", "stop", old.Jobs[0].ID), 0)
	w.OK("workflows", "stop", old.ID)
	openGateHere(w)

	run := world.JSON[api.Run](w, "workflows", "run", "two", "--reuse", old.ID)
	if run.ID == old.ID || !run.Jobs[0].Cached || run.Jobs[1].Cached || run.Jobs[1].Summary != old.Jobs[0].Summary {
		t.Errorf("jobs: %+v", run.Jobs)
	}
	expect(t, w.Run("jobs", "logs", run.Jobs[0].ID), 0, old.Jobs[0].Summary)
}

func TestTheStricterPermissionWinsAndAnUnansweredQuestionIsDenied(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Config: "[policy]\nshell = \"ask\"\nask_timeout = \"200ms\"\n" +
		"[computers.local.policy]\nshell = \"allow\"\n[computers.gpu-box.policy]\nshell = \"deny\""})
	workflow(w, "hello", shell("echo hello"))
	for computer, want := range map[string]api.Permissions{"local": {Requests: 1, Denials: 1}, "gpu-box": {Denials: 1}} {
		run := world.JSON[api.Run](w, "workflows", "run", "--computer", computer, "hello")
		if run.Jobs[0].Status != jobs.Failed || run.Stats.Permissions != want || !strings.Contains(string(run.Error), "permission denied") {
			t.Errorf("%s: %s, %+v", computer, run.Error, run.Stats.Permissions)
		}
	}
}

func TestTheExampleWorkflowsRun(t *testing.T) {
	t.Parallel()
	examples, _ := filepath.Glob("../../testdata/workflows/*.toml")
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	// The examples name providers of their own; each is the scripted one here.
	w := world.New(t, world.Options{
		Script:  func(model.Request) model.Reply { return model.Reply{Text: verdict("pass", "fine")} },
		Config:  fmt.Sprintf("[computers.gpu-box.env]\nPATH = %q\n", filepath.Dir(rig.Need(t, "go"))+":"+sshd.Path),
		Project: fstest.MapFS{"go.mod": {Data: []byte("module sample\n")}, "sample.go": {Data: []byte("package sample\n")}},
	})
	config := filepath.Join(w.State, "config.toml")
	_, provider, _ := strings.Cut(readFile(t, config), "[providers.scripted]")
	provider, _, _ = strings.Cut(provider, "\n[")
	w.Write(config, readFile(t, config)+"[providers.codex]"+provider)
	for _, example := range examples {
		path, _ := filepath.Abs(example)
		args := []string{"workflows", "run", "--computer", "gpu-box", path}
		valid := world.JSON[api.Validation](w, "workflows", "validate", path)
		for _, name := range valid.Required {
			args = append(args, name+"=true")
		}
		if _, ok := valid.Inputs["check"]; ok {
			args = append(args, "check=test -f greeting.txt")
		}
		if run := world.JSON[api.Run](w, args...); run.Status != api.Completed {
			t.Errorf("%s: %s", example, run.Error)
		}
	}
}

func TestReuseTakesOnlyEditsThatTheNewRunCanReach(t *testing.T) {
	t.Parallel()
	for option, reused := range map[string]bool{"--sync=false": true, "--sync": false, "--shared-worktree": false} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			w := world.New(t, world.Options{NoBox: true})
			workflow(w, "edit", shell("true")+then("write")+"allow_write = true\n"+shell("echo new > made"))
			w.OK("workflows", "run", "edit", option)
			w.Write("greeting.txt", "written since\n")
			run := world.JSON[api.Run](w, "workflows", "run", "edit", option, "--reuse", "last")
			if !run.Jobs[0].Cached || run.Jobs[1].Cached != reused {
				t.Errorf("jobs: %+v", run.Jobs)
			}
			w.OK("workflows", "apply", "last")
			if got := readFile(t, w.Repo, "made") + readFile(t, w.Repo, "greeting.txt"); got != "new\nwritten since\n" {
				t.Errorf("apply left %q", got)
			}
		})
	}
}
