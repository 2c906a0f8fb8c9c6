package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// TestWordsFitTheRunAndItsReader checks messages whose author knows neither the computer nor where they will be read.
func TestWordsFitTheRunAndItsReader(t *testing.T) {
	t.Parallel()
	readsOnce := func(r model.Request) model.Reply {
		if r.Turn == 0 {
			return callsTool("read_file", toolArgs{"path": "greeting.txt"})
		}
		return model.Reply{Text: "Read."}
	}
	shared := world.New(t, world.Options{Script: readsOnce, Config: "[prices.'scripted/model']\ninput = 1000\noutput = 1000\n"})
	workflow(shared, "read", "prompt = 'Read.'")
	workflow(shared, "write", "prompt = 'Read.'\nallow_write = true")

	t.Run("a job at the cost cap has not failed", func(t *testing.T) {
		w := shared.For(t)
		run := world.JSON[api.Run](w, onBox("write", "--max-cost", "0.1")...)
		if job := run.Jobs[0]; job.Status != jobs.Failed || !job.Paused || !run.Steps[0].Paused || run.Stats.Agents.Paused != 1 {
			t.Errorf("%+v", run)
		}
		commands := []string{"workflows show last", "workflows diff last --stat", "jobs list", "jobs list --run last", "jobs show " + run.Jobs[0].ID}
		for _, command := range commands {
			shown := w.OK(strings.Fields(command)...).Stdout
			if !strings.Contains(shown, "paused") || strings.Contains(shown, "✗") {
				t.Errorf("%s:\n%s", command, shown)
			}
		}
		w.OK("workflows", "stop", run.ID)
		if run = world.JSON[api.Run](w, "workflows", "show", run.ID); run.Jobs[0].Paused || run.Steps[0].Paused || run.Stats.Agents.Paused > 0 {
			t.Errorf("a run that was stopped is still paused: %+v", run)
		}
	})

	t.Run("the session and its view suggest slash commands", func(t *testing.T) {
		w := shared.For(t)
		run := world.JSON[api.Run](w, onBox("read", "--max-cost", "0.1")...)
		s := openSession(t, w)
		s.enter("/workflows show "+run.ID, "`/workflows", "not:`packetflow")
		s.enter("/workflows", "Workflows", "`/workflows", "not:`packetflow")
		s.press(terminal.Enter, "Workflows ›", "`/workflows", "not:`packetflow")
	})

	t.Run("a session on the computer finds the workflow that it offers", func(t *testing.T) {
		w := shared.For(t)
		run := world.JSON[api.Run](w, onBox("read", "--max-cost", "0.1")...)
		w.OK("workflows", "stop", run.ID)
		typed := func(line string) string {
			result := pipeTo(w, line+"\n", "--computer", world.Computer)
			return result.Stdout + result.Stderr
		}
		mentionsAll(t, typed("/workflows run read"), filepath.Join(w.Repo, ".packetcode", "workflows", "read.toml"))
		typed(theOffer(t, typed("/workflows resume "+run.ID), "/workflows run"))
		if anew := world.JSON[api.Run](w, "workflows", "last"); anew.ID == run.ID || anew.Workflow != "read" {
			t.Errorf("the offer started %+v", anew)
		}
	})

	t.Run("doctor tells of a server on the computer that is down", func(t *testing.T) {
		w := shared.For(t)
		up := model.Start(readsOnce)
		t.Cleanup(up.Close)
		down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		t.Cleanup(down.Close)
		file, config := filepath.Join(w.State, "config.toml"), readFile(t, w.State, "config.toml")
		t.Cleanup(func() { w.Write(file, config) })
		const provider = "[providers.%s]\nbase_url = %q\nfrom = 'computer'\n"
		w.Write(file, config+fmt.Sprintf(provider, "vllm", down.URL)+fmt.Sprintf(provider, "lmstudio", up.URL))
		found := w.Run("doctor", "--computer", world.Computer)
		expect(t, found, 0, `provider "vllm" on gpu-box`)
		if strings.Contains(found.Stdout, "lmstudio cannot") {
			t.Errorf("a server that answers is warned of: %v", found)
		}
	})

	t.Run("a job's log names the computer's table", func(t *testing.T) {
		w := shared.For(t)
		workflow(w, "sudo", shell(`echo 'sudo: The "no new privileges" flag is set' >&2; exit 1`))
		run := world.JSON[api.Run](w, onBox("sudo")...)
		mentionsAll(t, w.OK("jobs", "logs", run.Jobs[0].ID).Stdout, "under [computers.gpu-box]")
	})

	t.Run("a resume with the link does not ask for it again", func(t *testing.T) {
		w := shared.For(t)
		w.Write(".gitignore", "data/\n")
		w.Write("data/x", "1\n")
		w.Write(filepath.Join(w.Root, "data", "x"), "1\n")
		workflow(w, "linked", "allow_write = true\n"+shell("echo more >>greeting.txt")+"\n[phases.steps.verify]\nbaseline = true\n"+
			"model = 'sh'\npass_contract = 'packetcode-workflow-verdict-v1'\n"+shell("cat data/x"))
		expect(t, w.Run(onBox("linked", "--sync")...), 1, "already fails", "and resume with --sync:")
		w.Write(".packetflow.toml", "[worktree]\nlink = ['data']\n")
		if resumed := w.OK("workflows", "resume", "last", "--sync"); strings.Contains(resumed.Stderr, "data/x") {
			t.Errorf("the old failure is told again: %v", resumed)
		}
	})
}
