// Package codingagent drives a coding agent on the computer, under its own login:
// Claude Code, Codex, or any agent that speaks the Agent Client Protocol.
//
// The agent's whole process runs in the job's sandbox. That alone holds a
// policy that allows everything, so the agent then keeps its own tools. Under
// any other policy they are turned off, and it borrows the built-in ones.
package codingagent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// An agent speaks one program's protocol, for one job.
type agent interface {
	// launch gives the arguments and environment to add to the command, or
	// refuses an option that the program cannot honour.
	launch() (args, env []string, err error)
	// open starts the conversation.
	open(ctx context.Context, p *process) error
	// prompt sends a message, and records what follows until the model answers.
	prompt(ctx context.Context, text string) error
	// remind asks for the result that a schema describes.
	remind() string
}

// errSettled stops an agent whose result has been accepted.
var errSettled = errors.New("the job has its result")

// job is the state that all the agents share. One goroutine owns it.
type job struct {
	transcript
	task    task.Task
	spec    jobs.Spec
	program program
	tools   *driver.Toolbox
	session session
	// restriction is why the agent cannot keep its own tools; empty if it can.
	restriction string
	// relayed counts the unread remarks, from the oldest, that the agent has been sent.
	relayed int
	warner  driver.Warner
	// warning has been sent to the agent, and is not in the transcript yet.
	warning jobs.Message
}

// Drive is the task.Driver of jobs.DriverClaude, DriverCodex and DriverACP.
func Drive(ctx context.Context, t task.Task) jobs.Result {
	box, err := driver.NewToolbox(t)
	if err != nil {
		return jobs.Failure(err)
	}
	j := &job{transcript: newTranscript(t), task: t, spec: t.Spec(), tools: box, restriction: restriction(t)}
	j.warner.Task = t
	if len(j.spec.Env.Secrets) > 0 && j.spec.Driver == jobs.DriverACP {
		j.notice("an ACP agent runs its commands itself, and would keep their output unmasked, so it is not given the run's secrets")
	}
	if err = j.runInSession(ctx); errors.Is(err, errSettled) {
		err = nil
	}
	j.close()
	j.warner.Ended(err)
	return box.Result(j.answer, err)
}

func restriction(t task.Task) string {
	spec := t.Spec()
	switch p := spec.Permissions; {
	case spec.Tools != nil:
		return "a list of tools"
	case p.Shell != jobs.Allow:
		return "a shell permission other than allow"
	case p.Network != jobs.Allow:
		return "a network permission other than allow"
	case p.Write != jobs.Allow && t.Place().Writable:
		return "a write permission other than allow"
	case len(spec.Env.Secrets) > 0 && spec.Driver != jobs.DriverACP:
		return "secrets" // only the built-in tools mask them before the model, and so the agent's own files, can see them
	}
	return ""
}

func (j *job) run(ctx context.Context) (err error) {
	if j.program, err = find(j.spec.Driver, j.spec.Model, j.task.Getenv); err != nil {
		return err
	}
	if !j.task.Confined() && !j.task.Place().Writable {
		return jobs.Errorf(jobs.CodeInvalid, "this computer has no sandbox, so nothing could keep %s read-only; use a model with an API key, or run `packetflow doctor`", j.program.name)
	}
	a := j.program.agent(j)
	args, env, err := a.launch()
	if err != nil {
		return err
	}
	state, err := j.program.prepare(j.task.Place())
	if err != nil {
		return err
	}
	ctx, p := start(ctx, j.program.name, j.task.Run, task.Command{
		Args: append(j.program.command, args...), Detail: j.program.name,
		Agent: &task.Agent{Env: env, State: state, Writes: j.restriction == ""},
	})
	defer p.stop()
	if !j.session.begun {
		j.journal.Emit(jobs.Event{Kind: jobs.EventSetup, Setup: &jobs.Setup{System: j.system(), Tools: j.lent()}})
		j.tell(j.spec.Prompt)
		j.session.begun = true
	}
	if err := a.open(ctx, p); err != nil {
		return err
	}
	return j.converseUntilHeard(ctx, a, j.opening())
}

func (j *job) converse(ctx context.Context, a agent, text string) error {
	for ; ; j.tell(text) {
		if err := a.prompt(ctx, text); err != nil {
			return err
		}
		j.endReply()
		if done, err := j.tools.Settled(); done {
			return err
		}
		if !j.answered {
			return fmt.Errorf("%s ended without an answer", j.program.name)
		}
		problem, err := j.tools.Answer(ctx, j.answer)
		if problem == "" {
			return err
		}
		if j.turns >= driver.MaxTurns(j.spec) {
			return driver.OutOfTurns(j.spec)
		}
		text = problem + "\n" + a.remind()
	}
}

// system is what the job adds to the agent's own system prompt, or replaces it with.
func (j *job) system() string {
	if j.spec.System != "" {
		return driver.System(j.task)
	}
	return driver.Unattended + "\n\n" + driver.Briefing(j.task)
}

// lent are the tools that the agent calls through us.
func (j *job) lent() []jobs.Tool {
	if j.restriction != "" {
		return j.tools.Offered()
	}
	return append(j.tools.Extra(), j.tools.ForAskedDir()...)
}

// lend runs a call of a lent tool. An error stops the agent.
func (j *job) lend(ctx context.Context, call jobs.ToolCall) (jobs.Message, error) {
	result, err := j.tools.Call(ctx, call)
	if err != nil {
		return result, err
	}
	j.result(call.ID, result.Text, result.Failed)
	return result, j.over()
}

// over stops the agent, between replies, if its model must not be asked again.
func (j *job) over() error {
	j.guardLastTurn()
	if j.replying {
		return nil
	}
	switch done, err := j.tools.Settled(); {
	case err != nil:
		return err
	case done && j.task.Inbox().CloseIfRead():
		return errSettled
	}
	if !j.answered && len(j.unanswered) == 0 && j.turns >= driver.MaxTurns(j.spec) {
		return driver.OutOfTurns(j.spec)
	}
	return nil
}

func (j *job) cannot(option string) error {
	return jobs.Errorf(jobs.CodeInvalid, "%s cannot honour %s; remove it, or use another provider", j.program.name, option)
}

// model is empty for the agent's own default.
func (j *job) model() string {
	if j.spec.Model.Name == "default" {
		return ""
	}
	return j.spec.Model.Name
}

// recap tells an earlier conversation as text, where the agent has no session of its own that holds it.
func recap(history []jobs.Message) string {
	const maxRecap, maxEntry = 256 << 10, 4 << 10
	if len(history) == 0 {
		return ""
	}
	var b strings.Builder
	for _, m := range history {
		if m.Role == jobs.RoleTool {
			m.Text = jobs.Clip(m.Text, maxEntry)
		}
		for _, call := range m.Calls {
			m.Text += fmt.Sprintf("\n(called %s with %s)", call.Name, jobs.Clip(call.Arguments, maxEntry))
		}
		fmt.Fprintf(&b, "<%s>\n%s\n</%[1]s>\n", m.Role, strings.TrimSpace(m.Text))
	}
	return "Our conversation so far:\n" + jobs.Clip(b.String(), maxRecap) + "\nMy next message:\n"
}
