package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const rivalWriters = `schema_version = 1
[[phases]]
name = "main"
[[phases.steps]]
name = "edit"
provider = "shell"
allow_write = true
mode = "parallel"
fan_out = ["left", "right"]
prompt = "echo {{.item}} > greeting.txt; echo new > {{.item}}.txt"
[[phases.steps]]
name = "settle"
from = "edit"
allow_write = true
prompt = "Settle it."
[[phases.steps]]
name = "look"
from = "settle"
prompt = "Look at it."
`

// forgetfulResolver leaves the markers until it is told so. Asked to look, it gives the greeting.
func forgetfulResolver(r model.Request) model.Reply {
	last := r.Messages[len(r.Messages)-1].Text
	switch {
	case len(r.Results) > 0:
		return model.Reply{Text: r.Results[0].Text}
	case strings.Contains(last, "left unresolved in greeting.txt") && strings.Contains(r.Prompt, "> echo"):
		return callsShell("echo left and right > greeting.txt")
	case strings.HasPrefix(last, "Look"):
		return callsTool("read_file", map[string]string{"path": "greeting.txt"})
	}
	return model.Reply{Text: "All is well."}
}

func TestConflictsAreResolvedInAHandedOffRunAndTakenHome(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: forgetfulResolver, Deputy: true})
	path := filepath.Join(t.TempDir(), "rivals.toml")
	if err := os.WriteFile(path, []byte(rivalWriters), 0o600); err != nil {
		t.Fatal(err)
	}
	first := w.Run("workflows", "run", "--computer", world.Computer, "--sync", "--hand-off", "--send-key", path)
	expect(t, first, 1, "conflicts are left unresolved in greeting.txt")

	run := world.JSON[api.Run](w, "workflows", "resume", "--send-key", "last")
	if !strings.Contains(string(run.Result), "left and right") || run.DrivenBy != world.Computer || len(run.ChangeJobs) != 1 {
		t.Fatalf("driven by %s, it delivered %q and read %s", run.DrivenBy, run.ChangeJobs, run.Result)
	}
	expect(t, w.Run("workflows", "continue", run.ID, "--hand-off=false", "--job", "look", "Look again."), 0, "left and right")

	expect(t, w.Run("workflows", "apply", run.ID), 0, "greeting.txt", "left.txt", "right.txt")
	if text, _ := os.ReadFile(filepath.Join(w.Repo, "greeting.txt")); string(text) != "left and right\n" {
		t.Errorf("the greeting is %q", text)
	}
	w.OK("workflows", "prune", "--computer", world.Computer, "--yes")
	if left := w.OK("--json", "workflows", "prune", "--computer", world.Computer, "--yes"); strings.Contains(left.Stdout, run.ID) {
		t.Errorf("prune keeps work that was applied: %v", left)
	}
}
