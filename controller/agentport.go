package controller

import (
	"cmp"
	"context"
	"io"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
)

// agentPort is the controller as a conversation's agent uses it, for one tool call.
// It is a workflowtool.Runs, as a client is for the MCP server.
type agentPort struct {
	runs      runs
	changes   changes
	workflows *workflows
	agent     site.User
	// id is that of the run which the call starts.
	id string
}

func (p agentPort) Start(ctx context.Context, req api.Start) (api.Run, error) {
	req.ID = p.id
	return p.runs.start(ctx, p.agent, req)
}

func (p agentPort) Resume(ctx context.Context, req api.Resume) (api.Run, error) {
	return p.runs.resume(ctx, p.agent, req)
}

// Show finds no conversation, since the agent would wait for its own turn, or stop it.
func (p agentPort) Show(ctx context.Context, ref api.RunRef) (api.Run, error) {
	run, err := p.runs.catalog.Show(ctx, p.agent, ref)
	if err == nil && run.TaskType != api.WorkflowParent {
		return api.Run{}, kind.ErrNotAWorkflow(run.ID)
	}
	return run, err
}

func (p agentPort) Workflows(ctx context.Context, computer string, early func([]api.Workflow)) ([]api.Workflow, error) {
	return p.workflows.list(ctx, p.agent, computer, func(known []api.Workflow) error {
		if early != nil {
			early(known)
		}
		return nil
	})
}

func (p agentPort) Watch(ctx context.Context, ref api.RunRef, update func(api.Run)) (api.Run, error) {
	_, ended := p.runs.catalog.Watch(ctx, p.agent, ref, func(changes rpc.Update) error {
		ref.Run = changes.ID
		if update == nil {
			return nil
		}
		whole, err := p.runs.catalog.Run(changes.ID)
		if err == nil {
			update(whole)
		}
		return err
	})
	run, err := p.runs.catalog.Run(ref.Run)
	return run, cmp.Or(ended, err)
}

func (p agentPort) Stop(ctx context.Context, req api.Stop) ([]api.Run, error) {
	return p.runs.stop(ctx, p.agent, req)
}

func (p agentPort) DiffSelection(ctx context.Context, selection api.Selection, w io.Writer) (api.Change, error) {
	return p.changes.diff(ctx, p.agent, selection, func(chunk []byte) error {
		_, err := w.Write(chunk)
		return err
	})
}

func (p agentPort) DiffStat(ctx context.Context, selection api.Selection) (api.DiffStat, error) {
	return p.changes.stat(ctx, p.agent, selection)
}
