package kind

import (
	"cmp"
	"context"
	"maps"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/scriptflow"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// toml is a TOML workflow.
type toml struct{ noTools }

func parseTOML(source spec.Source) (*spec.Workflow, error) {
	workflow, err := spec.Parse(cmp.Or(source.Path, source.Name+".toml"), source.Data)
	return workflow, lookup.Invalid(err)
}

func (toml) Outline(_ context.Context, source spec.Source, settings *config.Config) (Outline, error) {
	workflow, err := parseTOML(source)
	if err != nil {
		return Outline{}, err
	}
	return outlineOf(workflow, settings)
}

func outlineOf(workflow *spec.Workflow, settings *config.Config) (Outline, error) {
	o := Outline{
		Title: workflow.Name, Description: workflow.Description, Models: tomlflow.Models(workflow),
		Steps: tomlflow.Plan(workflow), Inputs: workflow.Inputs, Required: workflow.Required(),
		WorstCase: workflow.WorstCase(), AgentLimit: settings.Limits.TOMLAgents,
	}
	o.WantsModel = tomlflow.NeedsDefault(workflow, settings)
	o.Warnings, o.Refusal = tomlflow.CheckGuard(workflow, settings)
	tools, warnings, err := tomlflow.CheckTools(workflow, settings)
	o.Tools, o.Warnings = tools, append(o.Warnings, warnings...)
	return o, err
}

// Start merges --args into the key=value pairs.
func (t toml) Start(m *manifest.Manifest, req api.Start) (err error) {
	if req.OnAgentError != "" {
		return jobs.Errorf(jobs.CodeInvalid, "--on-agent-error is for scripts: a TOML phase takes continue_on_error")
	}
	m.Inputs, err = scriptflow.Inputs(req.Args)
	if err != nil {
		return err
	}
	maps.Copy(m.Inputs, req.Inputs)
	_, _, err = t.resolve(m)
	return err
}

func (t toml) Resume(m *manifest.Manifest, req api.Resume) (err error) {
	if req.Args != nil {
		m.Inputs, err = scriptflow.Inputs(req.Args)
	}
	if err != nil {
		return err
	}
	inputs := map[string]string{} // the earlier manifest has the old map
	maps.Copy(inputs, m.Inputs)
	maps.Copy(inputs, req.Inputs)
	m.Inputs = inputs
	_, _, err = t.resolve(m)
	return err
}

// resolve returns a run's workflow, and its inputs with their defaults.
func (toml) resolve(m *manifest.Manifest) (*spec.Workflow, map[string]string, error) {
	workflow, err := parseTOML(m.Source())
	if err != nil {
		return nil, nil, err
	}
	if m.Place.SharedWorktree {
		if err := tomlflow.CheckShared(workflow); err != nil {
			return nil, nil, err
		}
	}
	inputs, err := workflow.Resolve(m.Inputs)
	return workflow, inputs, lookup.Invalid(err)
}

func (t toml) Engine(run Run) (activity.Engine, error) {
	m := run.Manifest()
	workflow, inputs, err := t.resolve(&m)
	if err != nil {
		return nil, err
	}
	return tomlflow.New(run, workflow, tomlflow.Options{Inputs: inputs, Builtin: m.Definition.Scope == spec.ScopeBuiltin}), nil
}
