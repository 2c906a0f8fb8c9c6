package codingagent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// claude drives Claude Code over its stream-json protocol.
type claude struct {
	*job
	process *process

	message  string     // the id of the reply that is coming
	streamed bool       // its end will be announced
	cutOff   bool       // Claude will ask for the rest of it
	usage    jobs.Usage // of that reply
	status   int        // of the last error, as HTTP would have it
}

func newClaude(j *job) agent { return &claude{job: j} }

// claudeEvent is any line of its output.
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

var claudeStatus = map[string]int{
	"authentication_failed": http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"rate_limit":            http.StatusTooManyRequests,
}

func (c *claude) launch() (args, env []string, err error) {
	own := ""
	if c.restriction == "" {
		if own = "Bash,Read,Glob,Grep,WebFetch,WebSearch"; c.task.Place().Writable {
			own += ",Edit,Write,NotebookEdit"
		}
	}
	args = []string{
		"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages",
		"--disable-slash-commands", "--tools=" + own,
		fmt.Sprint("--max-turns=", driver.MaxTurns(c.spec)),
		"--permission-mode=default", "--permission-prompt-tool=stdio",
		"--strict-mcp-config", `--mcp-config={"mcpServers":{"` + mcpServer + `":{"type":"sdk","name":"` + mcpServer + `"}}}`,
		// A project's settings would start its hooks unasked, and Claude's own
		// sandbox cannot start inside ours.
		"--setting-sources=user", `--settings={"sandbox":{"enabled":false}}`,
	}
	switch {
	case c.session.earlier != "":
		// A fork leaves the earlier conversation as it is, for another job to go on from.
		args = append(args, "--resume="+c.session.earlier, "--fork-session")
	case !c.keepsSession():
		args = append(args, "--no-session-persistence")
	}
	if model := c.model(); model != "" {
		args = append(args, "--model="+model)
	}
	if effort := c.spec.Model.Effort; effort != "" {
		if !slices.Contains([]string{"low", "medium", "high", "xhigh", "max"}, effort) {
			return nil, nil, c.cannot(fmt.Sprintf("the effort %q", effort))
		}
		args = append(args, "--effort="+effort)
	}
	return args, []string{
		"CLAUDE_CODE_TMPDIR=" + c.task.TempDir(), "DISABLE_AUTOUPDATER=1",
		"CLAUDECODE=", // set when Claude Code itself started the run
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		// Lent tools are shown whole from the start, and may wait for a person.
		"ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH=65536", "MCP_TOOL_TIMEOUT=2000000000",
	}, nil
}

func (c *claude) open(_ context.Context, p *process) error {
	c.process = p
	request := claudeInitialize{Subtype: "initialize", Servers: []string{mcpServer}, Append: c.system(), Hooks: []byte(claudeHooks)}
	if c.spec.System != "" {
		request.System, request.Append = []string{c.system()}, ""
	}
	p.send(claudeOut{Type: "control_request", RequestID: "initialize", Request: &request})
	return nil
}

func (c *claude) remind() string {
	return "Call " + mcpPrefix + jobs.ToolSubmitResult + " with your result."
}

func (c *claude) prompt(ctx context.Context, text string) error {
	c.process.send(claudeOut{Type: "user", Message: &claudePrompt{Role: "user", Content: text}})
	defer c.endMessage()
	for {
		var e claudeEvent
		if err := c.process.receive(&e); err != nil {
			return err
		}
		if e.Type == "result" {
			c.countTotal(e.Cost)
			return c.outcome(e)
		}
		if err := cmp.Or(c.handle(ctx, e), c.over()); err != nil {
			return err
		}
	}
}

// outcome reads is_error, since the subtype is "success" after an API error too.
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
			c.inSession(e.SessionID)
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
	if e.Message.ID != c.message {
		c.beginMessage(e.Message, false)
	}
	for _, b := range e.Message.Content {
		switch b.Type {
		case "text":
			c.text(b.Text)
		case "tool_use":
			c.call(jobs.ToolCall{ID: b.ID, Name: strings.TrimPrefix(b.Name, mcpPrefix), Arguments: string(b.Input)})
		}
	}
}

func (c *claude) beginMessage(m claudeMessage, streamed bool) {
	if c.endMessage(); !c.cutOff {
		c.close() // a call that is still open belonged to a broken reply
	}
	c.heardWarning()
	c.heard(c.relayed)
	c.begin()
	u := m.Usage
	c.message, c.streamed, c.cutOff = m.ID, streamed, false
	c.usage = jobs.Usage{Requests: 1, Input: u.Input + u.CacheRead + u.CacheWrite, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
	c.usage.Bill.Model = m.Model
}

// countTotal journals Claude's own figure, which also covers the requests that it does not report.
// That of a resumed session is of no use, since it includes what earlier jobs have spent.
func (c *claude) countTotal(dollars float64) {
	c.endMessage()
	if dollars > 0 && c.session.earlier == "" {
		c.journal.Count(jobs.Usage{Bill: jobs.Bill{Stated: true, Total: true, Amount: jobs.Dollars(dollars)}})
	}
}

func (c *claude) endMessage() {
	c.journal.Count(c.usage)
	if c.usage = (jobs.Usage{}); !c.cutOff {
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
	c.result(b.ToolUseID, text, b.IsError)
}

func claudeLoggedIn(ctx context.Context, p program, run runner) error {
	var out, complaint strings.Builder
	exit, err := run(ctx, task.Command{Args: append(p.command, "auth", "status"), Stdout: &out, Stderr: &complaint})
	var status struct{ LoggedIn *bool }
	decode([]byte(out.String()), &status)
	switch {
	case err != nil:
		return err
	case status.LoggedIn == nil && exit.Code != 0:
		return p.failure(0, "`auth status` gave no answer, so it may need updating: "+complaint.String())
	case exit.Code != 0:
		return p.loggedOut()
	}
	return nil
}
