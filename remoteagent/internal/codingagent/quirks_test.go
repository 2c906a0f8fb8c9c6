package codingagent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

func claudeRecovers(t *trial) {
	t.run(func(model.Request) model.Reply { return model.Reply{Text: "First half.", CutOff: true} }, says("Second half."))
	t.ends(jobs.Completed, "")
	t.equal("summary", t.result.Summary, "First half.\n\nSecond half.")

	t = t.trial(t.T)
	t.run(func(model.Request) model.Reply { return model.Reply{Drop: true} }, runs("echo ran"), says("Done."))
	t.ends(jobs.Completed, "")
	t.equal("conversation", t.shape(), "user assistant tool assistant")
}

func claudeEdits(t *trial) {
	t.spec.Workspace.Mode, t.spec.Model.Name = jobs.ModeCheckout, "default"
	t.run(calls("Write", map[string]string{"file_path": filepath.Join(t.root, "b.txt"), "content": "written"}), says("Done."))
	t.ends(jobs.Completed, "")
	t.has("the model", t.request(1).Model, "claude-")
	t.equal("b.txt", t.file("b.txt"), "written")
}

// codexCodeMode uses Codex's default model, which calls tools from JavaScript.
// The user's own MCP servers must stay off.
func codexCodeMode(t *trial) {
	t.spec.Workspace.Mode, t.spec.Model.Name, t.spec.Schema = jobs.ModeCheckout, "", []byte(`{"type":"object"}`)
	home := t.TempDir()
	config, err := os.ReadFile(filepath.Join(t.home, ".codex/config.toml"))
	must(t.T, err)
	config = fmt.Appendf(config, "[mcp_servers.mine]\ncommand = 'touch'\nargs = ['%s/started']", t.root)
	must(t.T, os.WriteFile(filepath.Join(home, "config.toml"), config, 0o600))
	t.spec.Env.Set = []string{"CODEX_HOME=" + home}
	item, err := json.Marshal(map[string]string{"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": `
		await tools.apply_patch("*** Begin Patch\n*** Add File: b.txt\n+patched\n*** End Patch");
		const r = await tools.exec_command({cmd: "cat b.txt", yield_time_ms: 30000});
		await tools.submit_result({saw: r.output.trim()})`})
	must(t.T, err)
	t.run(func(model.Request) model.Reply {
		return model.Reply{Status: http.StatusOK, Body: fmt.Sprintf("data: {\"type\":\"response.output_item.done\",\"item\":%s}\n\n"+
			"data: {\"type\":\"response.completed\",\"response\":{\"id\":\"r\"}}\n\n", item)}
	})
	t.ends(jobs.Completed, "")
	t.equal("value", string(t.result.Value), `{"saw":"patched"}`)
	t.equal("commands", len(t.result.Commands), 1)
	_, err = os.Stat(filepath.Join(t.root, "started"))
	t.equal("no MCP server was started", os.IsNotExist(err), true)

	t = t.trial(t.T)
	t.spec.Model.Name = "default"
	t.run(runs("git diff"), says("Done."))
	t.has("a direct call's result", t.request(2).Results[0].Text, "+new")
}

func acpRefusals(t *trial) {
	for option, change := range map[string]func(*jobs.Spec){
		"a list of tools":      func(s *jobs.Spec) { s.Tools = []string{} },
		"a system prompt":      func(s *jobs.Spec) { s.System = "x" },
		"the tool Workflow":    func(s *jobs.Spec) { s.AskedTools = []jobs.Tool{{Name: "Workflow"}} },
		"a shell permission":   func(s *jobs.Spec) { s.Permissions.Shell = jobs.Ask },
		"a network permission": func(s *jobs.Spec) { s.Permissions.Network = jobs.Deny },
		"a write permission":   func(s *jobs.Spec) { s.Workspace.Mode, s.Permissions.Write = jobs.ModeCheckout, jobs.Ask },
		`the model "none"`:     func(s *jobs.Spec) { s.Model.Name = "none" },
	} {
		job := t.trial(t.T)
		change(&job.spec)
		job.run(says("unused"))
		job.ends(jobs.Failed, jobs.CodeInvalid)
		job.has("the error", job.result.Error.Message, "opencode cannot honour "+option)
	}
}
