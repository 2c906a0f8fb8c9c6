package kind

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/conversation"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Conversation is the definition in a conversation's manifest. It has no file, and only marks the kind.
var Conversation = spec.Source{Scope: spec.ScopeBuiltin, Kind: "conversation"}

// ErrNotAWorkflow refuses a conversation where a workflow's run is wanted.
func ErrNotAWorkflow(id string) error {
	return jobs.Errorf(jobs.CodeInvalid, "%s is a conversation, and not a workflow's run: it goes on in an interactive session", id)
}

// talk is a conversation. Each turn is a new epoch of one run.
type talk struct{ *Kinds }

func (talk) Outline(context.Context, spec.Source, *config.Config) (Outline, error) {
	return Outline{WantsModel: true, NeedsModel: true, InCheckout: true, StaysHome: true}, nil
}

func (talk) Start(m *manifest.Manifest, _ api.Start) error { return ErrNotAWorkflow(m.Run) }

func (talk) Resume(m *manifest.Manifest, _ api.Resume) error { return ErrNotAWorkflow(m.Run) }

func (t talk) Engine(run Run) (activity.Engine, error) {
	return conversation.New(run, t.Store, lookup.InlineDir(t.Sites.Home)), nil
}

// Tool starts and follows runs as the conversation's own session would.
func (t talk) Tool(ctx context.Context, run Run, request activity.ToolRequest) (string, error) {
	m, call := run.Manifest(), request.Call
	if call.Name == jobs.ToolReadFile || call.Name == jobs.ToolWriteFile {
		return t.script(&m, call)
	}
	agent := site.User{
		Dir: m.Place.Project, Env: run.Env(), Computer: m.Place.Computer.Name,
		Session: m.Run, Conversation: m.Run, Root: m.Place.ProjectRoot, Notice: func(string) {},
	}
	// The id follows from the call, so that the same call after a restart finds the same run.
	sum := sha256.Sum256(fmt.Append(nil, request.Job.ID, request.Question))
	id := "wf_" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5]))
	kit := workflowtool.Kit{
		Runs: t.Port(agent, id), Computer: agent.Computer,
		Launched: func(id string) {
			run.AmendTurn(func(turn *manifest.Turn) { conversation.NoteLaunch(turn, id, request.Question) })
		},
		Ended: func(id string) {
			run.AmendTurn(func(turn *manifest.Turn) { conversation.NoteReport(turn, id, call.ID) })
		},
	}
	result, err := kit.Call(ctx, call.Name, json.RawMessage(call.Arguments))
	return api.Legible(result), err
}
