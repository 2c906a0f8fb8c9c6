package codingagent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// codex drives Codex's app server. Unlike `codex exec`, it takes our tools,
// streams text, and reports the usage of each request.
type codex struct {
	*job
	rpc    rpc
	thread string
	// used is the model that Codex says the thread has.
	used   string
	failed map[string]bool // by call id
	turn   *codexTurn      // set when it has ended
	turnID string
	// endRelay is set while remarks are being relayed.
	endRelay func()
	fork     codexFork
}

func newCodex(j *job) agent { return &codex{job: j, failed: map[string]bool{}} }

type codexThread struct {
	// Earlier is the thread to fork, and Brief keeps its turns out of the answer.
	Earlier   string    `json:"threadId,omitempty"`
	Brief     bool      `json:"excludeTurns,omitempty"`
	Model     string    `json:"model,omitempty"`
	Dir       string    `json:"cwd"`
	Ephemeral bool      `json:"ephemeral"`
	Approval  string    `json:"approvalPolicy"`
	Sandbox   string    `json:"sandbox"`
	Base      string    `json:"baseInstructions,omitempty"`
	Developer string    `json:"developerInstructions,omitempty"`
	Tools     []mcpTool `json:"dynamicTools"`
	RawEvents bool      `json:"experimentalRawEvents"`
	// Environments, when empty, takes away Codex's own tools for files and commands.
	Environments []string    `json:"environments,omitzero"`
	Config       codexConfig `json:"config"`
}

type codexConfig struct {
	Servers   map[string]codexSwitch `json:"mcp_servers,omitempty"`
	WebSearch string                 `json:"web_search,omitempty"`
}

type codexSwitch struct {
	Enabled bool `json:"enabled"`
}

type codexTurn struct {
	ID     string
	Status string
	Error  codexError
}

type codexError struct {
	Message string
	Info    json.RawMessage `json:"codexErrorInfo"`
}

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

// codexArgs turn off what would act outside the job, and endless retries. The
// briefing has AGENTS.md already.
func codexArgs() []string {
	args := []string{"app-server", "-c", "project_doc_max_bytes=0", "-c", "agents.enabled=false"}
	for _, feature := range []string{"apps", "plugins", "goals", "memories", "multi_agent", "image_generation", "unbounded_connection_retries"} {
		args = append(args, "-c", "features."+feature+"=false")
	}
	return args
}

func (c *codex) launch() (args, env []string, err error) {
	if args = codexArgs(); c.restriction != "" { // or the model would still be told of them
		args = append(args, "-c", "features.shell_tool=false", "-c", "features.view_image=false")
	}
	return args, nil, nil
}

func (c *codex) remind() string { return "Call " + jobs.ToolSubmitResult + " with your result." }

// codexHello starts the connection, and fails without a login that is needed.
func codexHello(ctx context.Context, r *rpc, p program) error {
	hello := json.RawMessage(`{"clientInfo":` + identity + `,"capabilities":{"experimentalApi":true}}`)
	if err := r.call(ctx, "initialize", hello, nil); err != nil {
		return err
	}
	r.send(rpcOut{Version: "2.0", Method: "initialized"})
	var login struct {
		Account            *struct{}
		RequiresOpenaiAuth bool
	}
	if err := r.call(ctx, "account/read", struct{}{}, &login); err != nil {
		return err
	}
	if login.RequiresOpenaiAuth && login.Account == nil {
		return p.loggedOut()
	}
	return nil
}

func codexLoggedIn(ctx context.Context, p program, run runner) error {
	ctx, process := start(ctx, p.name, run, task.Command{Args: append(p.command, codexArgs()...)})
	defer process.stop()
	return p.refusal(codexHello(ctx, &rpc{process: process}, p))
}

func (c *codex) open(ctx context.Context, p *process) error {
	c.rpc = rpc{process: p, handle: c.handle}
	if err := codexHello(ctx, &c.rpc, c.program); err != nil {
		return c.program.refusal(err)
	}
	// Codex's own sandbox cannot start inside ours, which holds all of Codex.
	thread := codexThread{
		Model: c.model(), Dir: c.task.Place().Dir, Ephemeral: !c.keepsSession(), Approval: "never", Sandbox: "danger-full-access",
		Developer: c.system(), Tools: describe(c.lent(), "function"), RawEvents: true,
	}
	if c.spec.System != "" {
		thread.Base, thread.Developer = thread.Developer, ""
	}
	if c.restriction != "" {
		thread.Environments, thread.Config.WebSearch = []string{}, "disabled"
	}
	var users struct{ Config codexConfig }
	if err := c.rpc.call(ctx, "config/read", struct {
		Dir string `json:"cwd"`
	}{thread.Dir}, &users); err != nil {
		return c.program.refusal(err)
	}
	thread.Config.Servers = map[string]codexSwitch{}
	for name := range users.Config.Servers {
		thread.Config.Servers[name] = codexSwitch{Enabled: false}
	}
	var started struct {
		Thread struct{ ID string }
		Model  string
	}
	method := "thread/start"
	tools := toolsMark(c.lent())
	if earlier, same := strings.CutSuffix(c.session.earlier, tools); same {
		method, thread.Earlier, thread.Brief = "thread/fork", earlier, true
	} else {
		c.session.earlier = ""
	}
	err := c.rpc.call(ctx, method, thread, &started)
	if err == nil {
		c.thread, c.used = started.Thread.ID, started.Model
		c.inSession(c.thread + tools)
	}
	return c.program.refusal(err)
}

func (c *codex) prompt(ctx context.Context, text string) error {
	c.turn = nil
	defer c.stopRelay()
	turn := struct {
		Thread string  `json:"threadId"`
		Input  content `json:"input"`
		Effort string  `json:"effort,omitempty"`
		// Environments is as in codexThread, where a fork takes no notice of it.
		Environments []string `json:"environments,omitzero"`
	}{Thread: c.thread, Input: content{{Type: "text", Text: text}}, Effort: c.spec.Model.Effort}
	if c.restriction != "" {
		turn.Environments = []string{}
	}
	err := c.rpc.call(ctx, "turn/start", turn, nil)
	for err == nil && c.turn == nil {
		_, err = c.rpc.next(ctx)
	}
	if err != nil || c.turn.Status == "completed" {
		return c.program.refusal(err)
	}
	return c.program.failure(c.turn.Error.status(), cmp.Or(c.turn.Error.Message, "the turn was "+c.turn.Status))
}

// status reads an error's class: a word, or an object around an HTTP status.
func (e codexError) status() int {
	var word string
	var wrapped map[string]struct{ HTTPStatusCode int }
	decode(e.Info, &word)
	decode(e.Info, &wrapped)
	for _, info := range wrapped {
		return info.HTTPStatusCode
	}
	switch word {
	case "unauthorized":
		return http.StatusUnauthorized
	case "usageLimitExceeded", "rateLimitExceeded", "apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded":
		return http.StatusTooManyRequests
	}
	return 0
}

func (c *codex) handle(ctx context.Context, m rpcMessage) (any, error) {
	var e codexEvent
	if decode(m.Params, &e); e.ThreadID != c.thread {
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
		c.completed(e.Item)
	case "rawResponseItem/completed":
		c.item(e.Item)
	case "rawResponse/completed":
		c.journal.Count(e.Usage.request(c.used))
		c.endReply()
	case "error": // only the turn's end says whether one was fatal
		if e.WillRetry {
			c.endReply()
			c.notice(c.program.name + " is trying again after an error: " + e.Error.Message)
		}
	case "turn/started":
		c.turnID = e.Turn.ID
	case "turn/completed":
		c.turn = &e.Turn
		return nil, nil
	}
	c.relayDuringCalls(ctx)
	return nil, c.over()
}

// item takes what the model wrote, or was told.
func (c *codex) item(item codexItem) {
	switch item.Type {
	case "message":
		if item.Role == "assistant" {
			c.text(item.Content.String())
		}
	case "function_call", "custom_tool_call":
		c.call(jobs.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments + item.Input})
	case "function_call_output", "custom_tool_call_output":
		c.result(item.CallID, item.Output.String(), c.failed[item.CallID])
	}
}

// completed takes what Codex did.
func (c *codex) completed(item codexItem) {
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

// refusal classes an error that an agent sent in answer to a call.
func (p program) refusal(err error) error {
	if refused := (*rpcError)(nil); errors.As(err, &refused) {
		return p.failure(0, refused.Error())
	}
	return err
}
