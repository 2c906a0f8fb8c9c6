package codingagent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// acp drives any agent over version 1 of the Agent Client Protocol. Its few
// messages are written out here, because the SDK would add 1 MB to our binary.
type acp struct {
	*job
	rpc      rpc
	opened   acpSession
	briefed  bool                // the first prompt has been sent
	calls    map[string]*acpCall // by id
	requests int                 // replies whose usage has been counted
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

// takeUp is the best of those methods, or empty if the agent has none. A fork leaves the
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

// acpHello starts the connection.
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

// acpOpen opens a session in dir with session/new, or with a method that takes up the earlier one.
func acpOpen(ctx context.Context, r *rpc, p program, method, dir, earlier string) (acpSession, error) {
	opened := acpSession{SessionID: earlier}
	err := r.call(ctx, method, struct {
		Session string   `json:"sessionId,omitempty"`
		Dir     string   `json:"cwd"`
		Servers []string `json:"mcpServers"`
	}{earlier, dir, []string{}}, &opened)
	return opened, acpFailure(p, err)
}

// acpFailure is program.refusal, with the protocol's own code for a missing login.
func acpFailure(p program, err error) error {
	if refused, ok := errors.AsType[*rpcError](err); ok && refused.Code == acpAuthRequired {
		return p.failure(http.StatusUnauthorized, refused.Error())
	}
	return p.refusal(err)
}

// acpLoggedIn opens a session in an empty folder, since the protocol has no other way to ask.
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
		a.noteSession(a.opened.SessionID)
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
	if refused, ok := errors.AsType[*rpcError](err); ok {
		return a.cannot(what + " (" + jobs.Clip(refused.Message, maxComplaint) + ")")
	}
	a.opened.ConfigOptions = now.ConfigOptions
	return err
}

func (a *acp) prompt(ctx context.Context, text string) error {
	if !a.briefed { // the protocol has no system prompt
		a.briefed = true
		text = a.system() + "\n\n" + text
		if len(a.spec.Schema) > 0 {
			text += "\n\nYour last message must be JSON alone, and fit this schema:\n" + string(a.spec.Schema)
		}
	}
	a.abandonCalls()
	var end struct {
		StopReason string
		Usage      acpTokens
	}
	err := a.rpc.call(ctx, "session/prompt", struct {
		Session string  `json:"sessionId"`
		Prompt  content `json:"prompt"`
	}{a.opened.SessionID, textContent(text)}, &end)
	a.answered = a.reply.Text != "" // even after a call that the agent left open
	a.journal.Count(end.Usage.over(a.turns - a.requests))
	a.requests = a.turns
	if err == nil && end.StopReason != "end_turn" {
		return a.program.failure(0, "the reply was cut off: "+end.StopReason)
	}
	return acpFailure(a.program, err)
}

// acpTokens is what an agent reports of its usage when it answers.
type acpTokens struct {
	InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens int64
}

func (u acpTokens) over(requests int) jobs.Usage {
	return jobs.Usage{
		Requests: int64(requests), Input: u.InputTokens + u.CachedReadTokens + u.CachedWriteTokens,
		Output: u.OutputTokens + u.ThoughtTokens, Reasoning: u.ThoughtTokens,
		CacheRead: u.CachedReadTokens, CacheWrite: u.CachedWriteTokens,
	}
}
