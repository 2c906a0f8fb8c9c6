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

// claudeOut is any line of its input.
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
			request.Message.ID, result = json.RawMessage("0"), struct{}{}
		}
		response.Response.MCP = request.Message.answer(result)
	default:
		response.Subtype, response.Error = "error", "packetflow does not serve "+request.Subtype
	}
	c.process.send(claudeOut{Type: "control_response", Response: &response})
	return nil
}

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
		}{content{{Type: "text", Text: result.Text}}, result.Failed}, err
	}
	return nil, nil
}
