package codingagent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// claudeEvent is any line of Claude's output.
type claudeEvent struct {
	Type, Subtype string
	Message       claudeMessage
	Event         struct {
		Type    string
		Message claudeMessage
		Delta   struct {
			Text       string
			StopReason string `json:"stop_reason"`
		}
		Usage claudeUsage
	}
	SessionID string `json:"session_id"`
	RequestID string `json:"request_id"`
	Request   claudeRequest
	Response  struct{ Error string }

	Error      string
	Errors     []string
	Result     string
	IsError    bool   `json:"is_error"`
	Status     int    `json:"api_error_status"`
	StopReason string `json:"stop_reason"`
	// Cost is Claude's estimate in dollars, of all that its session has asked so far.
	Cost float64 `json:"total_cost_usd"`
}

type claudeMessage struct {
	Model   string
	ID      string
	Content content
	Usage   claudeUsage
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Details    struct {
		Thinking int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// claudeStatus maps Claude's names for an API error to HTTP's statuses.
var claudeStatus = map[string]int{
	"authentication_failed": http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"rate_limit":            http.StatusTooManyRequests,
}

// outcome is the error of a prompt that has ended. It goes by is_error, since the subtype is "success" after an API error too.
func (c *claude) outcome(e claudeEvent) error {
	switch {
	case e.IsError:
		return c.program.failure(cmp.Or(c.status, e.Status), cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
	case e.StopReason == "max_tokens" || e.StopReason == "refusal":
		return c.program.failure(0, "the reply was cut off: "+e.StopReason)
	}
	return nil
}

func (c *claude) handle(ctx context.Context, e claudeEvent) error {
	// Nothing announces the end of a reply that was not streamed, but what follows it does.
	if !c.streamed && (e.Type == "user" || e.Type == "control_request") {
		c.endMessage()
	}
	switch e.Type {
	case "stream_event":
		c.stream(e)
	case "assistant":
		c.assistant(e)
	case "user":
		for _, b := range e.Message.Content {
			c.toolResult(b)
		}
	case "system":
		if e.Subtype == "init" {
			c.noteSession(e.SessionID)
		}
		if e.Subtype == "api_retry" {
			c.notice(c.program.name + " is trying again after an error: " + e.Error)
		}
	case "control_request":
		return c.control(ctx, e.RequestID, e.Request)
	case "control_response":
		if e.Response.Error != "" {
			return c.program.failure(0, e.Response.Error)
		}
	}
	return nil
}

func (c *claude) stream(e claudeEvent) {
	switch event := e.Event; event.Type {
	case "message_start":
		c.beginMessage(event.Message, true)
	case "content_block_delta":
		c.draft(event.Delta.Text)
	case "message_delta":
		c.usage.Output, c.usage.Reasoning = event.Usage.Output, event.Usage.Details.Thinking
		c.cutOff = event.Delta.StopReason == "max_tokens" && len(c.reply.Calls) == 0
	case "message_stop":
		c.endMessage()
	}
}

// assistant takes one block of a reply. After a broken stream, Claude asks
// again without streaming, and the blocks are then all that comes.
func (c *claude) assistant(e claudeEvent) {
	if e.Error != "" { // Claude's own words for an API error
		c.status = claudeStatus[e.Error]
		return
	}
	if e.Message.ID != c.messageID {
		c.beginMessage(e.Message, false)
	}
	for _, b := range e.Message.Content {
		switch b.Type {
		case "text":
			c.addText(b.Text)
		case "tool_use":
			c.addCall(jobs.ToolCall{ID: b.ID, Name: strings.TrimPrefix(b.Name, mcpPrefix), Arguments: string(b.Input)})
		}
	}
}

// beginMessage starts a reply. The model has been given all that was relayed before it.
func (c *claude) beginMessage(m claudeMessage, streamed bool) {
	c.endMessage()
	if !c.cutOff {
		c.flush() // a call that is still open belonged to a broken reply
	}
	c.heardWarning()
	c.heard(c.relayed)
	c.beginReply()
	u := m.Usage
	c.messageID = m.ID
	c.streamed = streamed
	c.cutOff = false
	c.usage = jobs.Usage{
		Requests: 1, Input: u.Input + u.CacheRead + u.CacheWrite, Output: u.Output,
		CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Bill: jobs.Bill{Model: m.Model},
	}
}

// countTotal journals Claude's own figure, which also covers the requests that it does not report.
// That of a resumed session is of no use, since it includes what earlier jobs have spent.
func (c *claude) countTotal(dollars float64) {
	c.endMessage()
	if dollars > 0 && c.session.earlier == "" {
		c.journal.Count(jobs.Usage{Bill: jobs.Bill{Stated: true, Total: true, Amount: jobs.Dollars(dollars)}})
	}
}

// endMessage counts a request, and ends the reply unless its rest is to come. It may be called again.
func (c *claude) endMessage() {
	c.journal.Count(c.usage)
	c.usage = jobs.Usage{}
	if !c.cutOff {
		c.endReply()
	}
}

func (c *claude) toolResult(b block) {
	text := b.Content.String()
	if call := c.unanswered[b.ToolUseID]; call.Name == "Bash" && !strings.HasPrefix(text, "<tool_use_error>") {
		var input struct{ Command string }
		decode(json.RawMessage(call.Arguments), &input)
		command := jobs.Command{Text: input.Command, Tail: text}
		if b.IsError {
			command.Exit = -1
			_, _ = fmt.Sscanf(text, "Exit code %d", &command.Exit) // it has none if it was stopped
		}
		c.tools.Builtin.Commands.Add(command)
	}
	c.addResult(b.ToolUseID, text, b.IsError)
}
