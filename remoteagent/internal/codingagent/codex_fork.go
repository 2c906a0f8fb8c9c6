package codingagent

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// Codex reports a model's own responses only for a thread that it has started.
// The transcript of a fork is made from what Codex does with them: its messages,
// commands, edits and calls of our tools, and the count of tokens after each.

// toolsMark is a hash of the tools, which is appended to a thread's id to name a session.
// A fork has the tools that its thread began with, so it serves only a job that has the same.
func toolsMark(tools []jobs.Tool) string {
	sum := sha256.New()
	for _, tool := range tools {
		fmt.Fprintf(sum, "%s %s\n", tool.Name, tool.Parameters)
	}
	return fmt.Sprintf("/%.4x", sum.Sum(nil))
}

// codexFork is what has been heard of a forked thread.
type codexFork struct {
	// total is its usage as last reported, which includes that of the earlier thread.
	total codexTokens
	// working says that a turn of this job's has begun.
	working bool
}

// codexAction is an item of a thread that stands for a call.
type codexAction struct {
	Item struct {
		Type, ID, Text, Tool      string
		Command, AggregatedOutput string
		Status                    string
		Arguments, Changes        json.RawMessage
	}
	TokenUsage struct{ Total, Last codexTokens }
}

// followFork records a notification of a forked thread.
func (c *codex) followFork(m rpcMessage) {
	var e codexAction
	decode(m.Params, &e)
	switch item := e.Item; m.Method {
	case "turn/started":
		c.fork.working = true
	case "item/started":
		if call, ok := e.call(); ok {
			c.addCall(call)
			c.seal() // the reply's end is reported only after its calls have run
		}
	case "item/completed":
		switch item.Type {
		case "agentMessage":
			c.addText(item.Text)
		case "commandExecution":
			c.addResult(item.ID, item.AggregatedOutput, item.Status != "completed")
		case "fileChange":
			c.addResult(item.ID, item.Status, item.Status != "completed")
		}
	case "thread/tokenUsage/updated":
		if c.fork.working && e.TokenUsage.Total != c.fork.total {
			c.journal.Count(e.TokenUsage.Last.request(c.threadModel))
			c.beginReply() // a reply may have done nothing that is reported
			c.endReply()
			for _, id := range slices.Sorted(maps.Keys(c.unanswered)) {
				c.addResult(id, "It is still running.", false)
			}
		}
		c.fork.total = e.TokenUsage.Total
	}
}

func (e codexAction) call() (jobs.ToolCall, bool) {
	switch item := e.Item; item.Type {
	case "dynamicToolCall":
		return jobs.ToolCall{ID: item.ID, Name: item.Tool, Arguments: string(item.Arguments)}, true
	case "fileChange":
		return jobs.ToolCall{ID: item.ID, Name: "apply_patch", Arguments: `{"changes":` + string(item.Changes) + "}"}, true
	case "commandExecution":
		command, _ := json.Marshal(item.Command) // a string always encodes
		return jobs.ToolCall{ID: item.ID, Name: "exec_command", Arguments: `{"cmd":` + string(command) + "}"}, true
	}
	return jobs.ToolCall{}, false
}
