package codingagent

import (
	"cmp"
	"context"
	"encoding/json"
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
	// threadModel is the model that Codex says the thread has.
	threadModel string
	failed      map[string]bool // by call id
	// turnID names the turn under way, which is all of Codex's work on one prompt.
	turnID string
	// endedTurn is nil until that has ended.
	endedTurn *codexTurn
	// endRelay is set while remarks are being relayed.
	endRelay func()
	fork     codexFork
}

func newCodex(j *job) agent { return &codex{job: j, failed: map[string]bool{}} }

// codexThread is the parameters of thread/start and thread/fork.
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

// codexArgs turn off what would act outside the job, and endless retries. The
// briefing has AGENTS.md already.
func codexArgs() []string {
	args := []string{"app-server", "-c", "project_doc_max_bytes=0", "-c", "agents.enabled=false"}
	features := []string{"apps", "plugins", "goals", "memories", "multi_agent", "image_generation", "unbounded_connection_retries"}
	for _, feature := range features {
		args = append(args, "-c", "features."+feature+"=false")
	}
	return args
}

func (c *codex) launch() (args, env []string, err error) {
	args = codexArgs()
	if c.restriction != "" { // the thread takes these tools away, but the model would still be told of them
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
	r.send(rpcOut{Version: rpcVersion, Method: "initialized"})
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
	return c.program.refusal(c.startThread(ctx))
}

// startThread forks the earlier job's thread if that had the same tools, and otherwise starts a new one.
func (c *codex) startThread(ctx context.Context) error {
	thread, err := c.describeThread(ctx)
	if err != nil {
		return err
	}
	method := "thread/start"
	tools := toolsMark(c.lent())
	if earlier, same := strings.CutSuffix(c.session.earlier, tools); same {
		method = "thread/fork"
		thread.Earlier, thread.Brief = earlier, true
	} else {
		c.session.earlier = ""
	}
	var started struct {
		Thread struct{ ID string }
		Model  string
	}
	if err := c.rpc.call(ctx, method, thread, &started); err != nil {
		return err
	}
	c.thread, c.threadModel = started.Thread.ID, started.Model
	c.noteSession(c.thread + tools)
	return nil
}

// describeThread gives the settings of the job's thread, in which the user's own MCP servers are off.
func (c *codex) describeThread(ctx context.Context) (codexThread, error) {
	// Codex's own sandbox cannot start inside ours, which holds all of Codex.
	thread := codexThread{
		Model: c.model(), Dir: c.task.Place().Dir, Ephemeral: !c.keepsSession(), Approval: "never", Sandbox: "danger-full-access",
		Tools: describe(c.lent(), "function"), RawEvents: true,
	}
	if c.spec.System != "" {
		thread.Base = c.system()
	} else {
		thread.Developer = c.system()
	}
	if c.restriction != "" {
		thread.Environments = []string{}
		thread.Config.WebSearch = "disabled"
	}
	where := struct {
		Dir string `json:"cwd"`
	}{thread.Dir}
	var user struct{ Config codexConfig }
	if err := c.rpc.call(ctx, "config/read", where, &user); err != nil {
		return thread, err
	}
	thread.Config.Servers = map[string]codexSwitch{}
	for name := range user.Config.Servers {
		thread.Config.Servers[name] = codexSwitch{Enabled: false}
	}
	return thread, nil
}

func (c *codex) prompt(ctx context.Context, text string) error {
	c.endedTurn = nil
	defer c.stopRelay()
	turn := struct {
		Thread string  `json:"threadId"`
		Input  content `json:"input"`
		Effort string  `json:"effort,omitempty"`
		// Environments repeats that of codexThread, which a fork ignores.
		Environments []string `json:"environments,omitzero"`
	}{Thread: c.thread, Input: textContent(text), Effort: c.spec.Model.Effort}
	if c.restriction != "" {
		turn.Environments = []string{}
	}
	err := c.rpc.call(ctx, "turn/start", turn, nil)
	for err == nil && c.endedTurn == nil {
		_, err = c.rpc.next(ctx)
	}
	if err != nil || c.endedTurn.Status == "completed" {
		return c.program.refusal(err)
	}
	return c.program.failure(c.endedTurn.Error.status(), cmp.Or(c.endedTurn.Error.Message, "the turn was "+c.endedTurn.Status))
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
	case "usageLimitExceeded", "rateLimitExceeded",
		"apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded":
		return http.StatusTooManyRequests
	}
	return 0
}
