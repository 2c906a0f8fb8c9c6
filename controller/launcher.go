package controller

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/workflowtool"
)

// launcher is the Workflow tool's port for one call by a conversation's agent.
type launcher struct {
	controller *controller
	peer       *rpc.Peer
	// id is the run's that the call starts, so that the same call after a
	// restart finds that run.
	id string
}

func (l launcher) Start(ctx context.Context, req api.Start) (api.Run, error) {
	req.ID = l.id
	return l.controller.start(ctx, l.peer, req)
}

func (l launcher) Resume(ctx context.Context, req api.Resume) (api.Run, error) {
	return l.controller.resume(ctx, l.peer, req)
}

func (l launcher) Show(ctx context.Context, ref api.RunRef) (api.Run, error) {
	return l.controller.show(ctx, l.peer, ref)
}

// callWorkflowTool starts a run as the conversation's own session would.
func (c *controller) callWorkflowTool(ctx context.Context, run *activity.Run, request activity.ToolRequest) (string, error) {
	rec := run.Record()
	sum := sha256.Sum256(fmt.Append(nil, request.Job.ID, request.Question))
	port := launcher{
		controller: c, id: "wf_" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5])),
		peer: &rpc.Peer{Caller: rpc.Caller{Dir: rec.Project, Env: run.Env(), Session: rec.Computer, ID: rec.ID}, Conversation: rec.ID, Root: rec.ProjectRoot},
	}
	reply, err := workflowtool.Call(ctx, port, rec.Computer, json.RawMessage(request.Call.Arguments))
	if err != nil {
		return "", err
	}
	err = run.Amend(func(rec *store.Run) {
		if !slices.Contains(rec.Launched, reply.RunID) {
			rec.Launched, rec.Turns = append(slices.Clip(rec.Launched), reply.RunID), slices.Clone(rec.Turns)
			rec.Turns[len(rec.Turns)-1].Launched = rec.Launched
		}
	})
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(reply)
	return string(text), err
}
