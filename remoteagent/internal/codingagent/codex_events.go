package codingagent

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/packetflow/packetflow/jobs"
)

// codexEvent is the parameters of any request or notification.
type codexEvent struct {
	ThreadID, Delta string
	Turn            codexTurn
	Error           codexError
	WillRetry       bool
	CallID, Tool    string
	Arguments       json.RawMessage
	Item            codexItem
	Usage           codexTokens
}

// codexItem is an item of a thread, or of a model's response.
type codexItem struct {
	Type, ID, Status, Role, Name, Arguments, Input string
	CallID                                         string `json:"call_id"`
	Content, Output                                content
	Command, AggregatedOutput                      string
	ExitCode                                       *int
}

// codexTokens is the usage of one request, or of a thread so far.
type codexTokens struct {
	InputTokens, CachedInputTokens, CacheWriteInputTokens, OutputTokens, ReasoningOutputTokens int64
}

func (u codexTokens) request(model string) jobs.Usage {
	return jobs.Usage{
		Requests: 1, Input: u.InputTokens, Output: u.OutputTokens, Reasoning: u.ReasoningOutputTokens,
		CacheRead: u.CachedInputTokens, CacheWrite: u.CacheWriteInputTokens, Bill: jobs.Bill{Model: model},
	}
}

// handle records what Codex reports of the job's thread, and runs its calls of lent tools.
func (c *codex) handle(ctx context.Context, m rpcMessage) (any, error) {
	var e codexEvent
	decode(m.Params, &e)
	if e.ThreadID != c.thread {
		return nil, nil
	}
	if c.session.earlier != "" {
		c.followFork(m)
	}
	switch m.Method {
	case "item/tool/call":
		result, err := c.lend(ctx, jobs.ToolCall{ID: e.CallID, Name: e.Tool, Arguments: string(e.Arguments)})
		return struct {
			Content content `json:"contentItems"`
			Success bool    `json:"success"`
		}{content{{Type: "inputText", Text: result.Text}}, !result.Failed}, err
	case "item/agentMessage/delta":
		c.draft(e.Delta)
	case "item/completed":
		c.threadItem(e.Item)
	case "rawResponseItem/completed":
		c.responseItem(e.Item)
	case "rawResponse/completed":
		c.journal.Count(e.Usage.request(c.threadModel))
		c.endReply()
	case "error": // only the turn's end says whether one was fatal
		if e.WillRetry {
			c.endReply()
			c.notice(c.program.name + " is trying again after an error: " + e.Error.Message)
		}
	case "turn/started":
		c.turnID = e.Turn.ID
	case "turn/completed":
		c.endedTurn = &e.Turn
		return nil, nil
	}
	c.relayDuringCalls(ctx)
	return nil, c.mustStop()
}

// responseItem records what the model wrote, or was told.
func (c *codex) responseItem(item codexItem) {
	switch item.Type {
	case "message":
		if item.Role == "assistant" {
			c.addText(item.Content.String())
		}
	case "function_call", "custom_tool_call":
		c.addCall(jobs.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments + item.Input})
	case "function_call_output", "custom_tool_call_output":
		c.addResult(item.CallID, item.Output.String(), c.failed[item.CallID])
	}
}

// threadItem notes what Codex has done: a command run, a call failed, or a message taken.
func (c *codex) threadItem(item codexItem) {
	if item.Status == "failed" || item.Status == "declined" {
		c.failed[item.ID] = true
	}
	if item.Type == "userMessage" {
		c.echoed(item.Content.String())
	}
	if item.Type == "commandExecution" {
		c.tools.Builtin.Commands.Add(jobs.Command{Text: item.Command, Exit: *cmp.Or(item.ExitCode, new(-1)), Tail: item.AggregatedOutput})
	}
}
