package driver

import (
	"cmp"
	"context"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// AskTool has the controller run a call. An error ends the job.
func AskTool(ctx context.Context, t task.Task, call jobs.ToolCall) (jobs.Message, error) {
	answer, err := t.Ask(ctx, jobs.Question{Kind: jobs.AskTool, Call: &call})
	if err != nil {
		return jobs.Message{}, err
	}
	if answer.Message == nil {
		return jobs.Message{}, jobs.Errorf(jobs.CodeFailed, "the controller gave no result for the tool %s", call.Name)
	}
	return jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: answer.Message.Text, Failed: answer.Message.Failed}, nil
}

// MaxTurns is the most replies that a job's model may make.
func MaxTurns(spec jobs.Spec) int { return cmp.Or(max(spec.MaxTurns, 0), jobs.DefaultMaxTurns) }

// OutOfTurns is the error of a job that used all its replies.
func OutOfTurns(spec jobs.Spec) error {
	return jobs.Errorf(jobs.CodeFailed, "the model had not finished at the limit of %d turns; narrow the task, or raise maxTurns", MaxTurns(spec))
}
