package codingagent

import (
	"context"
	"encoding/json"

	"github.com/packetflow/packetflow/jobs"
)

// Claude reaches lent tools as an MCP server whose messages travel inside its
// control requests.
const (
	mcpServer = "packetflow"
	mcpPrefix = "mcp__" + mcpServer + "__"
)

// claudeOut is any line that Claude is sent.
type claudeOut struct {
	Type      string            `json:"type"`
	Message   *claudePrompt     `json:"message,omitempty"`
	RequestID string            `json:"request_id,omitempty"`
	Request   *claudeInitialize `json:"request,omitempty"`
	Response  *claudeResponse   `json:"response,omitempty"`
}

type claudePrompt struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type claudeInitialize struct {
	Subtype string          `json:"subtype"`
	Servers []string        `json:"sdkMcpServers"`
	System  []string        `json:"systemPrompt,omitempty"`
	Append  string          `json:"appendSystemPrompt,omitempty"`
	Hooks   json.RawMessage `json:"hooks"`
}

type claudeRequest struct {
	Subtype string
	Input   json.RawMessage
	Message rpcMessage
}

type claudeResponse struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Error     string `json:"error,omitempty"`
	Response  struct {
		Behavior string           `json:"behavior,omitempty"`
		Input    json.RawMessage  `json:"updatedInput,omitempty"`
		MCP      rpcOut           `json:"mcp_response,omitzero"`
		Hook     claudeHookOutput `json:"hookSpecificOutput,omitzero"`
	} `json:"response"`
}

// control answers a request of Claude's. An error stops the agent.
func (c *claude) control(ctx context.Context, id string, request claudeRequest) error {
	response := claudeResponse{Subtype: "success", RequestID: id}
	switch request.Subtype {
	case "can_use_tool":
		// Claude has a tool of its own only where the policy allows all that it
		// can do, and a lent one asks for itself.
		response.Response.Behavior, response.Response.Input = "allow", request.Input
	case "hook_callback":
		response.Response.Hook = c.relay()
	case "mcp_message":
		result, err := c.mcp(ctx, request.Message)
		if err != nil {
			return err
		}
		if request.Message.ID == nil { // Claude awaits an answer to a notification too
			request.Message.ID = json.RawMessage("0")
			result = struct{}{}
		}
		response.Response.MCP = request.Message.answer(result)
	default:
		response.Subtype, response.Error = "error", "packetflow does not serve "+request.Subtype
	}
	c.process.send(claudeOut{Type: "control_response", Response: &response})
	return nil
}

// mcp serves one message to the server of lent tools. A nil result means an unknown method.
func (c *claude) mcp(ctx context.Context, m rpcMessage) (any, error) {
	switch m.Method {
	case "initialize":
		return json.RawMessage(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":` + identity + `}`), nil
	case "ping":
		return struct{}{}, nil
	case "tools/list":
		return struct {
			Tools []mcpTool `json:"tools"`
		}{describe(c.lent(), "")}, nil
	case "tools/call":
		var params struct {
			Name      string
			Arguments json.RawMessage
			Meta      struct {
				ID string `json:"claudecode/toolUseId"`
			} `json:"_meta"`
		}
		decode(m.Params, &params)
		result, err := c.lend(ctx, jobs.ToolCall{ID: params.Meta.ID, Name: params.Name, Arguments: string(params.Arguments)})
		return struct {
			Content content `json:"content"`
			IsError bool    `json:"isError"`
		}{textContent(result.Text), result.Failed}, err
	}
	return nil, nil
}
