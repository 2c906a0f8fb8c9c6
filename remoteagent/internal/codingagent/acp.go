package codingagent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// acp drives any agent over version 1 of the Agent Client Protocol. Its few
// messages are written out here, because the SDK would add 1 MB to our binary.
type acp struct {
	*job
	rpc      rpc
	opened   acpSession
	briefed  bool
	calls    map[string]*acpCall
	requests int // replies whose usage has been counted
}

func newACP(j *job) agent { return &acp{job: j, calls: map[string]*acpCall{}} }

type acpSession struct {
	SessionID     string
	ConfigOptions []acpOption
}

type acpOption struct{ ID, Category string }

const acpAuthRequired = -32000

// launch refuses much, since the protocol can neither turn an agent's own tools
// off nor make it ask before it uses one.
func (a *acp) launch() (args, env []string, err error) {
	switch {
	case a.restriction != "":
		err = a.cannot(a.restriction)
	case a.spec.System != "":
		err = a.cannot("a system prompt")
	case len(a.spec.AskedTools) > 0:
		err = a.cannot("the tool " + a.spec.AskedTools[0].Name)
	}
	return nil, nil, err
}

func (a *acp) remind() string { return "Answer with the result alone, as JSON." }

// acpAbilities say how an agent can take up an earlier session.
type acpAbilities struct {
	LoadSession         bool
	SessionCapabilities struct{ Fork, Resume *struct{} }
}

// takeUp is the best method for that, or empty if it has none. A fork leaves the
// earlier session as it is, and a load replays all of it.
func (can acpAbilities) takeUp() string {
	switch {
	case can.SessionCapabilities.Fork != nil:
		return "session/fork"
	case can.SessionCapabilities.Resume != nil:
		return "session/resume"
	case can.LoadSession:
		return "session/load"
	}
	return ""
}

func acpHello(ctx context.Context, r *rpc, p program) (acpAbilities, error) {
	var hello struct {
		ProtocolVersion   int
		AgentCapabilities acpAbilities
	}
	err := r.call(ctx, "initialize", json.RawMessage(`{"protocolVersion":1,"clientCapabilities":{},"clientInfo":`+identity+`}`), &hello)
	if err == nil && hello.ProtocolVersion != 1 {
		err = jobs.Errorf(jobs.CodeInvalid,
			"%s speaks version %d of the Agent Client Protocol, and packetflow speaks 1", p.name, hello.ProtocolVersion)
	}
	return hello.AgentCapabilities, acpFailure(p, err)
}

// acpOpen opens a session in dir by a method. earlier is empty for a new one.
func acpOpen(ctx context.Context, r *rpc, p program, method, dir, earlier string) (acpSession, error) {
	opened := acpSession{SessionID: earlier}
	err := r.call(ctx, method, struct {
		Session string   `json:"sessionId,omitempty"`
		Dir     string   `json:"cwd"`
		Servers []string `json:"mcpServers"`
	}{earlier, dir, []string{}}, &opened)
	return opened, acpFailure(p, err)
}

func acpFailure(p program, err error) error {
	if refused := (*rpcError)(nil); errors.As(err, &refused) && refused.Code == acpAuthRequired {
		return p.failure(http.StatusUnauthorized, refused.Error())
	}
	return p.refusal(err)
}

func acpLoggedIn(ctx context.Context, p program, run runner) error {
	dir, err := os.MkdirTemp("", "packetflow-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, process := start(ctx, p.name, run, task.Command{Args: p.command})
	defer process.stop()
	r := &rpc{process: process}
	if _, err := acpHello(ctx, r, p); err != nil {
		return err
	}
	_, err = acpOpen(ctx, r, p, "session/new", dir, "")
	return err
}

func (a *acp) open(ctx context.Context, p *process) error {
	a.rpc = rpc{process: p}
	can, err := acpHello(ctx, &a.rpc, a.program)
	if err != nil {
		return err
	}
	method := "session/new"
	if a.session.earlier != "" {
		method = can.takeUp()
	}
	if method == "" {
		return fmt.Errorf("%s can no longer resume a session", a.program.name)
	}
	a.opened, err = acpOpen(ctx, &a.rpc, a.program, method, a.task.Place().Dir, a.session.earlier)
	if err != nil {
		return err
	}
	a.rpc.handle = a.handle // no sooner, since what an agent replays is not this job's work
	if can.takeUp() != "" {
		a.inSession(a.opened.SessionID)
	}
	if err := a.choose(ctx, "model", "model", a.model()); err != nil {
		return err
	}
	return a.choose(ctx, "thought_level", "effort", a.spec.Model.Effort)
}

// choose sets the session's option of a category, unless value is empty.
func (a *acp) choose(ctx context.Context, category, name, value string) error {
	if value == "" {
		return nil
	}
	what := fmt.Sprintf("the %s %q", name, value)
	i := slices.IndexFunc(a.opened.ConfigOptions, func(o acpOption) bool { return o.Category == category })
	if i < 0 {
		return a.cannot(what)
	}
	var now acpSession
	err := a.rpc.call(ctx, "session/set_config_option", struct {
		Session string `json:"sessionId"`
		Option  string `json:"configId"`
		Value   string `json:"value"`
	}{a.opened.SessionID, a.opened.ConfigOptions[i].ID, value}, &now)
	if refused := (*rpcError)(nil); errors.As(err, &refused) {
		return a.cannot(what + " (" + jobs.Clip(refused.Message, maxComplaint) + ")")
	}
	a.opened.ConfigOptions = now.ConfigOptions
	return err
}

func (a *acp) prompt(ctx context.Context, text string) error {
	if !a.briefed { // the protocol has no system prompt
		text, a.briefed = a.system()+"\n\n"+text, true
		if len(a.spec.Schema) > 0 {
			text += "\n\nYour last message must be JSON alone, and fit this schema:\n" + string(a.spec.Schema)
		}
	}
	var end struct {
		StopReason string
		Usage      struct{ InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens int64 }
	}
	err := a.rpc.call(ctx, "session/prompt", struct {
		Session string  `json:"sessionId"`
		Prompt  content `json:"prompt"`
	}{a.opened.SessionID, content{{Type: "text", Text: text}}}, &end)
	a.answered = a.reply.Text != "" // even after a call that the agent left open
	u := end.Usage
	a.journal.Count(jobs.Usage{
		Requests: int64(a.turns - a.requests), Input: u.InputTokens + u.CachedReadTokens + u.CachedWriteTokens, Output: u.OutputTokens + u.ThoughtTokens,
		Reasoning: u.ThoughtTokens, CacheRead: u.CachedReadTokens, CacheWrite: u.CachedWriteTokens,
	})
	if a.requests = a.turns; err == nil && end.StopReason != "end_turn" {
		return a.program.failure(0, "the reply was cut off: "+end.StopReason)
	}
	return acpFailure(a.program, err)
}

// acpCall is a tool call. Each update gives only the fields that changed.
type acpCall struct {
	ToolCallID, Title, Kind, Status string
	Content                         content
	RawInput                        json.RawMessage
	RawOutput                       struct {
		ExitCode *int `json:"exit_code"`
		Metadata struct{ Exit *int }
	}
	recorded, ended bool
}

func (a *acp) handle(_ context.Context, m rpcMessage) (any, error) {
	switch m.Method {
	case "session/request_permission":
		return allowOnce(m.Params), nil
	case "session/update":
		var params struct{ Update json.RawMessage }
		var update struct {
			SessionUpdate, ToolCallID string
			Content                   content
		}
		decode(m.Params, &params)
		switch decode(params.Update, &update); update.SessionUpdate {
		case "agent_message_chunk":
			a.draft(update.Content.String())
			a.reply.Text += update.Content.String()
		case "tool_call", "tool_call_update":
			a.update(update.ToolCallID, params.Update)
		}
	}
	return nil, a.over()
}

// update records a call once it runs, since its input may come late. The
// protocol does not mark replies, so one ends when all its calls have.
func (a *acp) update(id string, fields json.RawMessage) {
	call := cmp.Or(a.calls[id], &acpCall{})
	if a.calls[id] = call; call.ended {
		return
	}
	decode(fields, call)
	call.ended = call.Status == "completed" || call.Status == "failed"
	if !call.recorded && (call.ended || call.Status == "in_progress") {
		call.recorded = true
		a.call(jobs.ToolCall{ID: id, Name: cmp.Or(call.Kind, "other"), Arguments: cmp.Or(string(call.RawInput), "{}")})
		a.seal()
	}
	if !call.ended {
		return
	}
	failed := call.Status == "failed"
	if call.Kind == "execute" {
		command := jobs.Command{Text: strings.Trim(call.Title, "`"), Tail: call.Content.String()}
		if exit := cmp.Or(call.RawOutput.ExitCode, call.RawOutput.Metadata.Exit); exit != nil {
			command.Exit = *exit
		} else if failed {
			command.Exit = -1
		}
		a.tools.Builtin.Commands.Add(command)
		failed = failed || command.Exit != 0
	}
	a.result(id, call.Content.String(), failed)
	*call = acpCall{ended: true}
	for _, other := range a.calls {
		if !other.ended {
			return
		}
	}
	a.endReply()
}

// allowOnce grants a request: the policy allows all, within the sandbox.
func allowOnce(params json.RawMessage) any {
	var request struct {
		Options []struct{ OptionID, Kind string }
	}
	var response struct {
		Outcome struct {
			Outcome string `json:"outcome"`
			Option  string `json:"optionId,omitempty"`
		} `json:"outcome"`
	}
	decode(params, &request)
	response.Outcome.Outcome = "cancelled"
	for _, option := range request.Options {
		if option.Kind == "allow_once" {
			response.Outcome.Outcome, response.Outcome.Option = "selected", option.OptionID
		}
	}
	return response
}
