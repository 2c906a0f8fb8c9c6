package scriptflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// subagentToolName names the tool that Subagent runs.
const subagentToolName = "subagent"

// maxDepth is the deepest that a job may stand in its run's task tree.
const maxDepth = 3

var subagentTool = jobs.Tool{
	Name: subagentToolName,
	Description: "Give one question to a read-only assistant, and get its report. Use it for a search that would fill your context. " +
		"It knows nothing of your conversation, so say all that it needs.",
	Parameters: json.RawMessage(`{"type":"object","properties":{"prompt":{"type":"string"}},"required":["prompt"]}`),
}

// Subagent runs a job's call of subagentTool as a read-only child of that job,
// on the same model. The same request after a restart finds the same child.
func Subagent(ctx context.Context, run Run, request activity.ToolRequest) (string, error) {
	var args struct{ Prompt string }
	if json.Unmarshal([]byte(request.Call.Arguments), &args) != nil || strings.TrimSpace(args.Prompt) == "" {
		return "", errors.New(`the arguments must be an object with a "prompt"`)
	}
	m := run.Manifest()
	if run.Stats(nil).Agents.Total >= m.Settings.Limits.ScriptAgents {
		return "", overLimit(m, 0)
	}
	parent, asked := request.Job, request.Task.Spec
	call := activity.Call{
		Path: fmt.Sprintf("%s/subagent#%d", parent.CallPath, request.Question), Label: firstWords(args.Prompt), Phase: parent.Phase,
		TaskType: api.SubagentChild, Parent: parent.ID, Salt: fmt.Sprint(parent.ID, request.Question),
		Choice: config.Choice{Driver: asked.Driver, Model: asked.Model, Gateway: request.Task.Gateway},
		Spec:   jobs.Spec{Prompt: args.Prompt, Model: asked.Model, Tools: asked.Tools, Workspace: jobs.Workspace{Mode: jobs.ModeRead}},
		Asked:  activity.Asked{Prompt: args.Prompt},
	}
	call.Spec.Env.Given = asked.Env.Given
	call.Spec.Inputs = asked.Inputs
	if start := asked.Workspace.Start; start != nil {
		call.Spec.Workspace.Start = start
	} else if m.Place.SharedWorktree {
		call.Spec.Workspace.Mode = jobs.ModeSharedRead
	}
	if parent.Depth+1 < maxDepth {
		call.Spec.AskedTools = []jobs.Tool{subagentTool}
	}
	pending, err := run.Start(call)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { pending.Cancel("the job that asked for it has ended") })()
	outcome, err := pending.Wait()
	if err != nil || outcome.Status != jobs.Completed {
		return "", cmp.Or(err, fmt.Errorf("the subagent failed: %w", outcome.Error))
	}
	return outcome.Summary, nil
}
