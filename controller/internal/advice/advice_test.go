package advice

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

func cancelled() *store.Run {
	run := &store.Run{Manifest: manifest.Manifest{
		Run: "wf_1", Title: "fix", Definition: manifest.Definition{Kind: spec.KindTOML, Scope: spec.ScopeBuiltin},
		Place: manifest.Place{Computer: placement.Computer{Name: "box", Host: "box"}},
	}}
	run.ID, run.Status, run.Computer = "wf_1", api.Cancelled, "box"
	return run
}

func TestAnew(t *testing.T) {
	const fix = "run builtin:fix --computer box "
	for want, vary := range map[string]func(*store.Run, *manifest.Manifest){
		fix + `--sync --reuse wf_1 a="it's" b='$5'`: func(_ *store.Run, m *manifest.Manifest) {
			m.Place.Synced, m.Inputs = true, map[string]string{"a": "it's", "b": "$5"}
		},
		fix + `--reuse wf_1 --args '{"a":"x\n \u0020y"}'`: func(_ *store.Run, m *manifest.Manifest) {
			m.Inputs = map[string]string{"a": "x\n  y"}
		},
		fix + `--reuse wf_1 --args '{"depth":2}'`: func(_ *store.Run, m *manifest.Manifest) { m.Args = json.RawMessage(`{"depth": 2}`) },
		fix + `--hand-off --send-key --reuse wf_1`: func(run *store.Run, m *manifest.Manifest) {
			m.Handed, run.Handover = true, &store.Handover{Keys: []string{"KEY"}}
		},
		fix + `--env A='b c'`: func(run *store.Run, m *manifest.Manifest) {
			run.Status, run.Failure, m.Env = api.Failed, &store.Failure{Message: "it is gone: " + jobs.AdviseNewRun}, config.Env{"A=b c"}
		},
		`run '/my flows/a.toml' --computer box --reuse wf_1`: func(_ *store.Run, m *manifest.Manifest) {
			m.Definition.Scope, m.Definition.Path = spec.ScopePath, "/my flows/a.toml"
		},
		`run /app/.packetcode/workflows/a.toml --computer box --reuse wf_1`: func(_ *store.Run, m *manifest.Manifest) {
			m.Definition.Scope, m.Definition.Path = spec.ScopeProject, "/app/.packetcode/workflows/a.toml"
		},
		fix + `--reuse wf_1 task='mend the null check'`: func(_ *store.Run, m *manifest.Manifest) {
			m.Args = json.RawMessage(`{"task": "mend the null check"}`)
		},
		fix + `--reuse wf_1 --args '{"a":null}'`: func(_ *store.Run, m *manifest.Manifest) { m.Args = json.RawMessage(`{"a": null}`) },
		`continue wf_0 --job job_0 -- 'add a test'`: func(_ *store.Run, m *manifest.Manifest) {
			m.FollowUp = &manifest.FollowUp{Run: "wf_0", Job: "job_0", Text: "add a test"}
		},
		"": func(run *store.Run, _ *manifest.Manifest) { run.Status = api.Paused },
	} {
		run := cancelled()
		vary(run, &run.Manifest)
		if got := strings.TrimPrefix(Anew(run), "packetflow workflows "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAfreshSendsTheKeyAgain(t *testing.T) {
	run := cancelled()
	run.Manifest.Handed, run.Handover = true, &store.Handover{Keys: []string{"KEY"}}
	if got := Afresh(run); !strings.HasSuffix(got, "--computer box --hand-off --send-key") {
		t.Errorf("got %s", got)
	}
}

func TestAPrunedRunIsOfferedNoResume(t *testing.T) {
	for _, message := range []string{
		"spent: go on with `packetflow workflows resume wf_1 --budget TOKENS`",
		"spent\nTo go on, with room for every retry:\n  packetflow workflows resume wf_1 --max-agents 9",
		"spent: `packetflow workflows resume wf_1` sends it, if your machine has it",
		"spent, or go on with `packetflow workflows resume wf_1 --max-agents 9`",
		"spent\n\nIf so, take it:\n  packetflow workflows apply wf_1 --job job_1\nOr else:\n  packetflow workflows resume wf_1 check='COMMAND'",
	} {
		run := cancelled()
		run.Pruned = true
		if got := ForRun(run, message); got != "spent" {
			t.Errorf("%q became %q", message, got)
		}
	}
}

func TestACommandsOutputIsNotTakenForAdvice(t *testing.T) {
	const output = "the command exited with status 1: no checkpoint: start a new run, " +
		"or go on with `packetflow workflows resume wf_12 --budget TOKENS`"
	run := cancelled()
	run.Status, run.Failure = api.Failed, &store.Failure{Kind: string(jobs.CodeExit), Message: output}
	if anew := Anew(run); anew != "" {
		t.Errorf("a run that can be resumed is offered %s", anew)
	}
	for _, run.Pruned = range []bool{false, true} {
		if got := ForRun(run, output); got != output {
			t.Errorf("the output became %q", got)
		}
	}
}

func TestAnAgentsAdviceNamesItsComputer(t *testing.T) {
	check := ForCheck(config.Defaults("/home"), "gpu.lab", jobs.Check{
		Detail: "see " + jobs.ComputerTable, Advice: "make room, with `packetflow workflows prune` for one",
	})
	if check.Detail != `see [computers."gpu.lab"]` || !strings.Contains(check.Advice, "`packetflow workflows prune --computer gpu.lab`") {
		t.Errorf("%+v", check)
	}
}

func TestLinesWorkWhereTheAdvicePutsThem(t *testing.T) {
	home := t.TempDir()
	load := func(text string) *config.Config {
		t.Helper()
		if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := config.Load(home)
		if err != nil {
			t.Fatalf("%v:\n%s", err, text)
		}
		return file
	}
	const before = "[limits]\nmax_turns = 9\n"
	file := load(before)

	model := DefaultModel(file, file.FromOllama(&jobs.Ollama{BaseURL: "http://127.0.0.1:1/v1", Models: []string{"q"}}, "box", true)[0])
	_, model, _ = strings.Cut(model, "the first line of "+file.Path+":\n")
	first, last, _ := strings.Cut(model, "and add to the end of "+file.Path+":\n")
	if got := load(first + before + last); got.DefaultModel != "ollama/q" || got.Providers["ollama"].From != "computer" {
		t.Errorf("%q gives %+v", model, got)
	}

	check := jobs.Check{Advice: "set under " + jobs.ComputerTable + ":\nenv.PATH = '/opt'"}
	file = load(before + strings.TrimPrefix(ForCheck(file, "box", check).Advice, "add to the end of "+file.Path+":\n"))
	if again := ForCheck(file, "box", check).Advice; file.Computers["box"].Env["PATH"] != "/opt" || strings.Contains(again, "\n[") {
		t.Errorf("the file has %+v, and the advice is then %q", file.Computers, again)
	}
}
