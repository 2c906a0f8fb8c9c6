package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const auditedByCodex = `schema_version = 1
name = "audit"

[inputs]
target = "this checkout"

[[phases]]
name = "look"

[[phases.steps]]
name = "notes"
mode = "parallel"
bind = "notes"
fan_out = ["bugs", "secrets", "missing tests"]
prompt = "Search {{.inputs.target}} for {{.item}}."

[[phases]]
name = "report"

[[phases.steps]]
name = "rank"
mode = "single"
prompt = "Rank these notes:\n\n{{.steps.notes}}"

[phases.steps.verify]
prompt = "Judge try {{.attempt}}:\n{{.result}}"
provider = "codex"
model = "gpt-5.6-sol"
pass_contract = "packetcode-workflow-verdict-v1"

[phases.steps.retry]
max = 2
`

func TestCodexVerifiesOnTheComputer(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	w := world.New(t, world.Options{Script: obedient, Proxy: true, Config: `
		[computers.gpu-box]
		env.PATH = "$HOME/bin:$PATH"
		[providers.mine]
		api = "acp"
		command = ["my-agent", "acp"]`})
	w.Write(".packetcode/workflows/audit.toml", auditedByCodex)
	w.Write(w.Root+"/greeting.txt", "changed\n")
	// The verifier looks, tries to write, and passes only the second try. The
	// link drops each time that it is about to answer.
	server := model.Start(func(r model.Request) model.Reply {
		if r.Turn == 0 {
			const look = `git diff; echo ok >"$PACKETFLOW_OUT/notes"; echo spoiled >greeting.txt`
			return model.Reply{Calls: []model.Call{agents.Shell(r, look)}}
		}
		w.Link.Cut()
		word := "fail"
		if strings.Contains(string(r.Body), "Judge try 2") {
			word = "pass"
		}
		return model.Reply{Text: verdict(word, "rank them better")}
	}).RequireKey(agents.Key)
	t.Cleanup(server.Close)
	audit := []string{"workflows", "run", "--computer", world.Computer, "audit"}
	doctor := func() api.Diagnosis { return world.JSON[api.Diagnosis](w, "doctor", "--computer", world.Computer) }

	expect(t, w.Run(audit...), 2, "codex is not installed", "npm install")
	agents.Install(t, w.Box.Home, nil, agents.Codex)
	expect(t, w.Run(audit...), 2, "codex is not logged in", "codex login")
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs)+len(w.Model.Requests()) > 0 {
		t.Errorf("something started: %+v", runs)
	}
	found := doctor()
	expectCheck(t, found, "codex", jobs.LevelWarn, "codex login")
	expectCheck(t, found, "claude", jobs.LevelOK, "claude is not installed")
	expectCheck(t, found, "mine", jobs.LevelWarn, "my-agent is not installed")

	agents.LogIn(t, w.Box.Home, server, agents.Codex)
	expectCheck(t, doctor(), "other model", jobs.LevelOK, `default_model = "codex/default"`)
	run := world.JSON[api.Run](w, audit...)
	if step := run.Steps[1]; run.Status != api.Completed || step.Verification != "passed" || step.Attempts != 2 {
		t.Fatalf("the run is %s (%s) with %+v", run.Status, run.Error, run.Steps)
	}
	if !strings.Contains(string(run.Result), "rank them better") || run.Stats.Tokens.Total != 9*110 {
		t.Errorf("the result is %s, for %+v", run.Result, run.Stats.Tokens)
	}
	asked := server.Requests()
	if len(asked) != 4 || asked[0].Model != "gpt-5.6-sol" {
		t.Fatalf("Codex made %d requests", len(asked))
	}
	expect(t, w.Run("jobs", "logs", run.Jobs[len(run.Jobs)-1].ID), 0, "+changed", "greeting.txt: Read-only file system")
	if got := readFile(t, w.Root, "greeting.txt"); got != "changed\n" {
		t.Errorf("the verifier wrote %q", got)
	}
	if left := run.Jobs[len(run.Jobs)-1].Outputs; !slices.Equal(left, []jobs.Output{{Path: "notes", Size: 3}}) {
		t.Errorf("the verifier's outputs are %v", left)
	}
}
