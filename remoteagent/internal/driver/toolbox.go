package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
	"github.com/packetflow/packetflow/remoteagent/internal/tools"
)

// Toolbox is every tool of a job: the built-in ones, the controller's, and
// submit_result. Only calls for which Parallel holds may overlap.
type Toolbox struct {
	Builtin *tools.Set

	task   task.Task
	submit *submission // nil without a schema
	files  askedFiles
}

// NewToolbox fails if the job's schema is not JSON.
func NewToolbox(t task.Task) (*Toolbox, error) {
	submit, err := newSubmission(t)
	return &Toolbox{Builtin: tools.New(t), task: t, submit: submit}, err
}

// Offered describes all the tools to a model.
func (b *Toolbox) Offered() []jobs.Tool { return append(b.Builtin.Offered(), b.Extra()...) }

// Extra describes the tools that are not built in.
func (b *Toolbox) Extra() []jobs.Tool {
	extra := slices.Clone(b.task.Spec().AskedTools)
	if b.submit != nil {
		extra = append(extra, b.submit.tool)
	}
	return extra
}

// Parallel reports whether calls of the named tool may run side by side. Those of
// an MCP server's tools may not, since each can depend on what the last has done.
func (b *Toolbox) Parallel(name string) bool {
	return b.Builtin.Reads(name) || b.asked(name) && !b.task.Place().Writable && !strings.HasPrefix(name, "mcp_")
}

func (b *Toolbox) asked(name string) bool {
	return slices.ContainsFunc(b.task.Spec().AskedTools, func(t jobs.Tool) bool { return t.Name == name })
}

// Call runs one call. An error ends the job; the model's mistakes give none.
func (b *Toolbox) Call(ctx context.Context, call jobs.ToolCall) (jobs.Message, error) {
	switch {
	case ctx.Err() != nil:
		return jobs.Message{}, context.Cause(ctx)
	case b.submit != nil && call.Name == jobs.ToolSubmitResult:
		return b.submit.call(ctx, call)
	case b.asked(call.Name):
		return askTool(ctx, b.task, call)
	case b.askedPath(call) != "":
		return b.files.call(ctx, b.task, call, b.askedPath(call))
	case tools.Builtin(call.Name):
		return b.Builtin.Call(ctx, call), nil
	}
	var names []string
	for _, tool := range b.Offered() {
		names = append(names, tool.Name)
	}
	text := fmt.Sprintf("there is no tool named %q; the tools are [%s]", jobs.Clip(call.Name, 200), strings.Join(names, ", "))
	return jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: text, Failed: true}, nil
}

// askTool has the controller run a call.
func askTool(ctx context.Context, t task.Task, call jobs.ToolCall) (jobs.Message, error) {
	answer, err := t.Ask(ctx, jobs.Question{Kind: jobs.AskTool, Call: &call})
	if err != nil {
		return jobs.Message{}, err
	}
	if answer.Message == nil {
		return jobs.Message{}, jobs.Errorf(jobs.CodeFailed, "the controller gave no result for the tool %s", call.Name)
	}
	return jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: answer.Message.Text, Failed: answer.Message.Failed}, nil
}

// Settled reports whether a result for the schema has been accepted, or, with
// an error, whether the tries are used up.
func (b *Toolbox) Settled() (bool, error) {
	if b.submit == nil {
		return false, nil
	}
	err := b.submit.exhausted()
	return b.submit.value != nil || err != nil, err
}

// Answer takes a reply that calls no tool. If the schema is still to be met, problem is what
// to tell the model. Otherwise the job is over, and it fails if the reply reports unfinished work.
func (b *Toolbox) Answer(ctx context.Context, text string) (problem string, err error) {
	if saysUnfinished(text) {
		return "", errUnfinished
	}
	if b.submit == nil {
		return "", nil
	}
	if err := b.submit.text(ctx, text); err != nil {
		return "", err
	}
	if done, err := b.Settled(); done {
		return "", err
	}
	return "That is not a valid result: " + b.submit.problem, nil
}

// Reopen sets a job's answer aside, because a remark came while it was being
// given. It returns what the model is told ahead of that remark.
func (b *Toolbox) Reopen() string {
	const why = "That answer is not passed on, because the user has sent the message below. Act on it, and then "
	if b.submit == nil {
		return why + "give your whole answer again."
	}
	b.submit.value, b.submit.tries = nil, 0
	return why + "submit your whole result again."
}

// Result closes the tools and makes the job's result. text is the last that its
// model wrote, and a nil err completes it.
func (b *Toolbox) Result(text string, err error) jobs.Result {
	b.Builtin.Close()
	result := jobs.Result{Status: jobs.Completed}
	if err != nil {
		result = jobs.Failure(err)
	}
	result.Summary, result.Commands = text, b.Builtin.Commands.Last()
	if b.submit != nil {
		result.Value = b.submit.value
		result.Summary = cmp.Or(string(b.submit.value), b.submit.raw, text)
	}
	return result
}
