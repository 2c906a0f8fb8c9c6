package activity

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// everything is a call with each field that an engine of the first release could set.
func everything() Call {
	return Call{
		Path: "a/b#1", Label: "label", Role: api.Verifier, Salt: "\x00abc\x00done",
		Choice: config.Choice{
			Driver: jobs.DriverModel, Model: jobs.Model{Provider: "openai", Name: "gpt"}, Gateway: &jobs.Endpoint{BaseURL: "http://a"},
		},
		Spec: jobs.Spec{
			Prompt: "Judge <this> & \u2028 that é", System: "system", Instructions: "instructions", Model: jobs.Model{Effort: "high"},
			Tools:      []string{},
			AskedTools: []jobs.Tool{{Name: "subagent", Description: "asks", Parameters: json.RawMessage(`{"type": "object"}`)}},
			Schema:     json.RawMessage(`{"type": "string"}`), MaxTurns: 7, Timeout: time.Minute,
			Workspace: jobs.Workspace{Mode: jobs.ModeCopy, From: "abc", Dirs: []string{"/w"}},
			Env:       jobs.Env{Set: []string{"PACKETFLOW_ATTEMPT=2"}, Files: []jobs.EnvFile{{Var: "FILE", Text: "text"}}},
		},
		Asked: Asked{
			Prompt: "Judge", System: "system", Instructions: []string{"one", ""}, Tools: []string{}, Denied: []string{"Bash"},
			Schema: json.RawMessage(`{"type": "string"}`), Effort: "high", MaxTurns: 7, Timeout: time.Minute, Subagents: true,
			Attempt: 2, After: []string{"done"},
		},
	}
}

func least() Call {
	return Call{
		Choice: config.Choice{Driver: jobs.DriverShell, Model: jobs.Model{Provider: "shell", Name: "sh"}},
		Spec:   jobs.Spec{Prompt: "true", Workspace: jobs.Workspace{Mode: jobs.ModeRead}}, Asked: Asked{Prompt: "true"},
	}
}

// Stored hashes cannot be recomputed, so these values never change. Those of
// version 1 were computed by the first release.
func TestHashesAreFrozen(t *testing.T) {
	for _, c := range []struct {
		call    Call
		version manifest.Replay
		want    string
	}{
		{everything(), manifest.ReplaySpec, "1520e2dc5014d355e481b94a7e3e3caa6bf69bd201bace3fd6648e60128e5fe0"},
		{least(), manifest.ReplaySpec, "40bfbce0e2877aa22fa7de97ada79dacd2781fc4eb02e0c7434a4a17546a7821"},
		{everything(), manifest.ReplayAsked, "41d8ed7b02f2020038df97ea06c2402933002fab46e5267229bce79873965299"},
		{least(), manifest.ReplayAsked, "599d74c938ee9c9cf7ccf63af45f7bfa86db937cb26cf57aacaa55cfdd0aed65"},
	} {
		if got := c.call.hash(c.version); got != c.want {
			t.Errorf("version %d of %q is %s", c.version, c.call.Spec.Prompt, got)
		}
	}
}

func TestVersion2CoversOnlyWhatTheUserChose(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Call)
		counts bool
	}{
		"packetflow's wording": {func(c *Call) { c.Spec.Prompt, c.Spec.System, c.Spec.Instructions = "a", "b", "c" }, false},
		"default tools":        {func(c *Call) { c.Spec.Tools, c.Spec.AskedTools = []string{"new"}, nil }, false},
		"variables":            {func(c *Call) { c.Spec.Env = jobs.Env{Set: []string{"NEW=1"}} }, false},
		"labels":               {func(c *Call) { c.Label, c.Phase, c.Path = "a", "b", "c" }, false},
		"the address":          {func(c *Call) { c.Choice.Gateway = &jobs.Endpoint{BaseURL: "http://b"} }, false},
		"the prompt":           {func(c *Call) { c.Asked.Prompt += "." }, true},
		"no choice of tools":   {func(c *Call) { c.Asked.Tools = nil }, true},
		"the model":            {func(c *Call) { c.Choice.Model.Name = "other" }, true},
		"the work judged":      {func(c *Call) { c.Asked.After = []string{"other"} }, true},
		"the commit":           {func(c *Call) { c.Spec.Workspace.From = "def" }, true},
		"a shared worktree":    {func(c *Call) { c.Spec.Workspace.Mode = jobs.ModeSharedAt }, true},
	} {
		changed := everything()
		c.change(&changed)
		if differs := changed.hash(manifest.ReplayAsked) != everything().hash(manifest.ReplayAsked); differs != c.counts {
			t.Errorf("%s: the hash differs: %v", name, differs)
		}
	}
}
