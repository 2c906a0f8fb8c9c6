package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestReviewAndCreateWithNothingButClaudeCode(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	const written = `return await agent("Edit", { model: "haiku", isolation: "worktree", schema: { type: "object", required: ["done"] } })`
	w, server := claudeOnly(t, func(r model.Request) model.Reply {
		call := func(c model.Call) model.Reply { return model.Reply{Calls: []model.Call{c}} }
		switch authoring, editing := strings.Contains(r.Prompt, "Write a workflow script"), strings.HasSuffix(r.Prompt, "Edit"); {
		case authoring && r.Turn == 0:
			return call(agents.Call(r, "submit_result", map[string]string{"script": scriptText("made", written)}))
		case editing && r.Turn == 0:
			return call(agents.Shell(r, "touch edited"))
		case editing:
			return call(agents.Call(r, "submit_result", map[string]bool{"done": true}))
		case strings.Contains(r.Prompt, "+goodbye"):
			return model.Reply{Text: "Merged: the greeting changed."}
		case r.Turn == 0:
			return call(agents.Shell(r, "git diff; touch intruder"))
		}
		return model.Reply{Text: r.Results[0].Text}
	})

	w.Write("greeting.txt", "goodbye\n")
	run := world.JSON[api.Run](w, "workflows", "run", "review")
	expectResult(t, run, `"Merged: the greeting changed."`)
	if !strings.HasPrefix(run.Model, "claude") || run.Stats.Agents.Completed != 5 || run.Stats.Tokens.Total == 0 {
		t.Errorf("on %s: %+v", run.Model, run.Stats)
	}

	expect(t, w.Run("workflows", "create", "anything"), 0, "claude", "made.workflow.js")
	expectResult(t, world.JSON[api.Run](w, "workflows", "run", "made"), `{"done": true}`)
	expect(t, w.Run("workflows", "diff", "last"), 0, "edited")
	if !slices.ContainsFunc(server.Requests(), func(r model.Request) bool {
		return strings.HasSuffix(r.Prompt, "Edit") && strings.Contains(r.Model, "haiku")
	}) {
		t.Error("the script's model was not used")
	}
	if status := w.Git(w.Repo, "status", "--porcelain"); status != " M greeting.txt\n?? .zcode/" {
		t.Errorf("the checkout has %q", status)
	}
}
