package kind

import (
	"context"
	"encoding/json"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// OfRun is the kind of a run. That of a follow-up is not that of its definition.
func (k *Kinds) OfRun(m *manifest.Manifest) Kind {
	switch {
	case m.FollowUp == nil:
		return k.Of(m.Source())
	case m.FollowUp.Step != nil:
		return stepFollowUp{FollowUp: m.FollowUp}
	}
	return callFollowUp{FollowUp: m.FollowUp, title: m.Title, meta: m.Definition.Meta}
}

// StepOf is the step that a job of a run belonged to. It is nil unless the run is of a TOML workflow.
func StepOf(run *store.Run, steps []store.Step, all []store.Job, job store.Job) (*manifest.FollowedStep, error) {
	if run.Manifest.Definition.Kind != spec.KindTOML {
		return nil, nil
	}
	workflow, err := parseTOML(run.Manifest.Source())
	if err != nil {
		return nil, err
	}
	return tomlflow.StepOf(workflow, run.Epoch, steps, all, job), nil
}

// stepFollowUp does one step of a TOML workflow again, with its verifier and its retries.
type stepFollowUp struct {
	toml
	*manifest.FollowUp
}

func (f stepFollowUp) Outline(_ context.Context, source spec.Source, settings *config.Config) (Outline, error) {
	workflow, err := parseTOML(source)
	if err == nil {
		workflow, err = tomlflow.Narrow(workflow, f.FollowUp)
	}
	if err != nil {
		return Outline{}, lookup.Invalid(err)
	}
	return outlineOf(workflow, settings)
}

func (f stepFollowUp) Engine(run Run) (activity.Engine, error) {
	m := run.Manifest()
	workflow, inputs, err := f.resolve(&m)
	if err == nil {
		workflow, err = tomlflow.Narrow(workflow, f.FollowUp)
	}
	if err != nil {
		return nil, err
	}
	options := tomlflow.Options{Inputs: inputs, Builtin: m.Definition.Scope == spec.ScopeBuiltin, FollowUp: f.FollowUp}
	return tomlflow.New(run, workflow, options), nil
}

// callFollowUp makes one call of a script again, and runs nothing of the script.
type callFollowUp struct {
	noTools
	*manifest.FollowUp
	title string
	meta  *spec.Meta
}

func (f callFollowUp) Outline(context.Context, spec.Source, *config.Config) (Outline, error) {
	step := api.PlannedStep{Name: f.Call.Label, Jobs: 1, Writes: len(f.Work) > 0, GPUs: f.Call.GPUs}
	o := Outline{Title: f.title, Meta: f.meta, WantsModel: true, NeedsModel: true, Steps: []api.PlannedStep{step}}
	if choice := f.Call.ServerTools; choice.Named != nil {
		o.Tools = []tomlflow.StepTools{{ModelRef: tomlflow.ModelRef{Step: step.Name}, ToolChoice: choice}}
	}
	return o, nil
}

func (callFollowUp) Start(*manifest.Manifest, api.Start) error { return nil }

func (f callFollowUp) Resume(m *manifest.Manifest, req api.Resume) error {
	if req.Args != nil || len(req.Inputs) > 0 || req.Script != "" || req.Name != "" {
		return jobs.Errorf(jobs.CodeInvalid, "run %s only continues %s, and takes no other definition or args", m.Run, f.Job)
	}
	return nil
}

func (f callFollowUp) Engine(run Run) (activity.Engine, error) {
	asked := f.Call
	call := activity.Call{
		Path: "follow-up", Label: asked.Label, Choice: run.Manifest().Model,
		ServerTools: asked.ServerTools,
		Continues:   f.Job, Anew: tomlflow.Retell(asked.Prompt, f.FollowUp), Asked: activity.Asked{Prompt: f.Text},
		Spec: jobs.Spec{
			Prompt: f.Text, System: asked.System, Instructions: asked.Instructions, Tools: asked.Tools,
			Model: jobs.Model{Effort: asked.Effort}, MaxTurns: asked.MaxTurns, Timeout: asked.Timeout, GPUs: asked.GPUs,
			Workspace: jobs.Workspace{Mode: jobs.ModeRead, Dirs: f.Dirs}, Env: jobs.Env{Given: asked.Env},
		},
	}
	if len(f.Work) > 0 {
		call.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeWorktree}
	}
	return func(context.Context) (json.RawMessage, error) {
		pending, err := run.Start(call)
		if err != nil {
			return nil, err
		}
		outcome, err := pending.Wait()
		if err != nil {
			return nil, err
		}
		if outcome.Status != jobs.Completed {
			return nil, outcome.Failure()
		}
		return json.Marshal(outcome.Summary)
	}, nil
}
