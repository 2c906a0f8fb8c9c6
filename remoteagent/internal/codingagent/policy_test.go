package codingagent_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// conversation is a job of the interactive session.
func conversation(t *trial) {
	t.spec.Workspace.Mode, t.spec.Permissions.Write, t.spec.System = jobs.ModeCheckout, jobs.Ask, "THE-ROLE"
	t.spec.AskedTools = []jobs.Tool{{
		Name: "Workflow", Description: strings.Repeat("A long guide. ", 1000) + "THE-END", Parameters: []byte(`{"type":"object"}`),
	}}
	type fields = map[string]string
	t.run(
		calls("Workflow", fields{"name": "review"}),
		calls(jobs.ToolWriteFile, fields{"path": "bad.txt", "content": "x"}),
		runs("echo x > bad.txt"), // which asks nothing, and so runs read-only
		calls(jobs.ToolShell, json.RawMessage(`{"command": "echo x > bad.txt", "write": true}`)),
		calls(jobs.ToolEditFile, fields{"path": "a.txt", "old": "new", "new": "newer"}),
		says("Done."))
	t.ends(jobs.Completed, "")
	t.has("the system prompt", t.request(1).System, "THE-ROLE")
	t.equal("the default role is kept", len(t.request(1).System) > 10_000, false)
	t.has("the tools", string(t.request(1).Body), "THE-END")
	t.has("the tool's result", t.request(2).Results[0].Text, `THE-VERDICT on {"name":"review"}`)
	t.equal("questions", len(t.questions), 4)
	t.equal("files", t.file("a.txt")+t.file("bad.txt"), "newer\n")
	t.equal("conversation", t.shape(), "user assistant tool assistant tool! assistant tool! assistant tool! assistant tool assistant")
}

func noNetwork(t *trial) {
	t.spec.Permissions.Network = jobs.Deny
	t.run(runs(": < /dev/tcp/"+strings.NewReplacer("http://", "", ":", "/").Replace(t.origin)), says("Done."))
	t.ends(jobs.Completed, "")
	t.has("the result", t.request(2).Results[0].Text, "not permitted")
}

// noTools has the model call each agent's own tool all the same.
func noTools(t *trial) {
	t.spec.Workspace.Mode, t.spec.Tools = jobs.ModeCheckout, []string{jobs.ToolReadFile}
	touch := map[string]string{"command": "touch made", "cmd": "touch made"}
	t.run(calls("Bash", touch), calls("exec_command", touch), calls(jobs.ToolShell, touch),
		calls(jobs.ToolReadFile, map[string]string{"path": "a.txt"}), says("Done."))
	t.ends(jobs.Completed, "")
	t.has("the result", t.request(5).Results[0].Text, "1\tnew")
	_, err := os.Stat(filepath.Join(t.root, "made"))
	t.equal("nothing was made", os.IsNotExist(err), true)
	t.equal("commands", len(t.result.Commands), 0)
}
