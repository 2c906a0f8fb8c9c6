package codingagent

import (
	"context"
	"encoding/json"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// Where an agent cannot keep its own tools, packetflow lends it the built-in ones, which
// apply the job's policy. The controller's tools and submit_result are always lent.

// restriction names what keeps a job's agent from using its own tools. It is empty if nothing does.
func restriction(t task.Task) string {
	spec := t.Spec()
	switch p := spec.Permissions; {
	case spec.Tools != nil:
		return "a list of tools"
	case p.Shell != jobs.Allow:
		return "a shell permission other than allow"
	case p.Network != jobs.Allow:
		return "a network permission other than allow"
	case p.Write != jobs.Allow && t.Place().Writable:
		return "a write permission other than allow"
	case len(spec.Env.Secrets) > 0 && spec.Driver != jobs.DriverACP:
		// Only the built-in tools mask them before they reach the model and the agent's own files.
		return "secrets"
	}
	return ""
}

// lent are the tools that the agent calls through us.
func (j *job) lent() []jobs.Tool {
	if j.restriction != "" {
		return j.tools.Offered()
	}
	return append(j.tools.Extra(), j.tools.ForAskedDir()...)
}

// lend runs a call of a lent tool. An error stops the agent.
func (j *job) lend(ctx context.Context, call jobs.ToolCall) (jobs.Message, error) {
	result, err := j.tools.Call(ctx, call)
	if err != nil {
		return result, err
	}
	j.addResult(call.ID, result.Text, result.Failed)
	return result, j.mustStop()
}

// mcpTool describes a tool, as MCP and Codex both do.
type mcpTool struct {
	Type        string          `json:"type,omitempty"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

func describe(tools []jobs.Tool, kind string) []mcpTool {
	described := []mcpTool{}
	for _, t := range tools {
		described = append(described, mcpTool{kind, t.Name, t.Description, t.Parameters})
	}
	return described
}
