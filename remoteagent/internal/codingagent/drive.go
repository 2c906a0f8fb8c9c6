// Package codingagent drives a coding agent on the computer, under its own login:
// Claude Code, Codex, or any agent that speaks the Agent Client Protocol.
//
// The agent's whole process runs in the job's sandbox. If the job's policy allows
// everything, the sandbox is all that has to hold, and the agent keeps its own tools.
// Under any other policy they are turned off, and it borrows the built-in ones.
package codingagent

import (
	"context"
	"errors"
	"fmt"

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

// job is the part of a driver that is the same for every agent. One goroutine owns it.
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
	err = j.runInSession(ctx)
	if errors.Is(err, errSettled) {
		err = nil
	}
	j.flush()
	j.warner.Ended(err)
	return box.Result(j.answer, err)
}

// run starts the agent, and talks to it until the job has its answer.
func (j *job) run(ctx context.Context) (err error) {
	if j.program, err = find(j.spec.Driver, j.spec.Model, j.task.Getenv); err != nil {
		return err
	}
	if !j.task.Confined() && !j.task.Place().Writable {
		return jobs.Errorf(jobs.CodeInvalid,
			"this computer has no sandbox, so nothing could keep %s read-only; use a model with an API key, or run `packetflow doctor`",
			j.program.name)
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

// converse prompts the agent, and again for as long as its answer does not fit the schema.
func (j *job) converse(ctx context.Context, a agent, text string) error {
	for {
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
		j.tell(text)
	}
}

// system is what the job adds to the agent's own system prompt, or replaces it with.
func (j *job) system() string {
	if j.spec.System != "" {
		return driver.System(j.task)
	}
	return driver.Unattended + "\n\n" + driver.Briefing(j.task)
}

// mustStop returns an error between two replies if the model must not be asked again:
// errSettled once the job has its result, or else the limit that it has reached.
func (j *job) mustStop() error {
	j.guardLastTurn()
	if j.replying {
		return nil
	}
	done, err := j.tools.Settled()
	switch {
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

// cannot refuses a job for an option that its agent lacks.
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
