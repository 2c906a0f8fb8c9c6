package kind

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/controller/internal/scriptflow"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// script is a workflow script.
type script struct{ *Kinds }

func (s script) Outline(ctx context.Context, source spec.Source, settings *config.Config) (Outline, error) {
	meta, warnings, err := s.Runner.Check(ctx, scriptflow.Script(source, nil))
	o := Outline{Title: meta.Name, Description: meta.Description, Meta: &meta, Warnings: warnings, AgentLimit: settings.Limits.ScriptAgents}
	o.LooksUp = true
	// Only running it can tell for certain, so a model that it turns out to need is found then.
	text := string(source.Data)
	calls := strings.Contains(text, "agent(")
	o.NeedsModel = calls && !strings.Contains(text, "model")
	o.WantsModel = o.NeedsModel || (calls && !strings.Contains(text, "shell/"))
	if scriptflow.Rehearses(source.Scope, &meta) {
		o.NeedsModel, o.WantsModel = true, true
	}
	o.Inputs, o.Required = declared(meta)
	return o, lookup.Invalid(err)
}

// declared divides the inputs that a script announces into those with a default, and the others.
func declared(meta spec.Meta) (defaults map[string]string, required []string) {
	if meta.Inputs != nil {
		defaults = map[string]string{}
	}
	for _, name := range slices.Sorted(maps.Keys(meta.Inputs)) {
		if value := meta.Inputs[name]; value != nil {
			defaults[name] = *value
		} else {
			required = append(required, name)
		}
	}
	return defaults, required
}

// Rehearse refuses the inputs that a built-in script would, and names the models
// that they ask for. It does nothing for any other run.
func (k *Kinds) Rehearse(ctx context.Context, m *manifest.Manifest) (models []string, _ error) {
	if m.FollowUp != nil {
		return nil, nil // it goes on with one job, and the script does not run
	}
	return scriptflow.Rehearse(ctx, k.Runner, m)
}

func (script) Start(m *manifest.Manifest, req api.Start) (err error) {
	if !slices.Contains([]string{"", "throw", "null"}, req.OnAgentError) {
		return jobs.Errorf(jobs.CodeInvalid, "--on-agent-error is throw or null, not %q", req.OnAgentError)
	}
	forClaude := m.Source().ClaudeCompatible()
	m.NullOnError = req.OnAgentError == "null" || (req.OnAgentError == "" && forClaude)
	m.Place.SharedByDefault = req.SharedWorktree == nil && forClaude
	switch {
	case len(req.Inputs) == 0:
		m.Args = req.Args
	case len(req.Args) > 0:
		err = jobs.Errorf(jobs.CodeInvalid, "give a script either key=value pairs or --args, not both")
	default:
		m.Args, err = json.Marshal(req.Inputs)
	}
	return err
}

func (script) Resume(m *manifest.Manifest, req api.Resume) error {
	if req.Args != nil {
		m.Args = req.Args
	}
	if len(req.Inputs) == 0 {
		return nil
	}
	var args map[string]json.RawMessage
	if len(m.Args) > 0 && json.Unmarshal(m.Args, &args) != nil {
		return jobs.Errorf(jobs.CodeInvalid, "the args of run %s are no object, so a key=value has no place in them", m.Run)
	}
	if args == nil {
		args = map[string]json.RawMessage{}
	}
	for name, value := range req.Inputs {
		args[name], _ = json.Marshal(value) // a string always encodes
	}
	var err error
	m.Args, err = json.Marshal(args)
	return err
}

func (s script) Engine(run Run) (activity.Engine, error) {
	return scriptflow.New(run, scriptflow.Options{
		Runner: s.Runner,
		Layers: func(ctx context.Context) []spec.Layer { return lookup.In(s.site(run), s.Sites.Home).All(ctx) },
		Model:  func(ctx context.Context) (config.Choice, error) { return s.model(ctx, run) },
	}), nil
}

func (s script) site(run Run) *site.Site {
	m := run.Manifest()
	return s.Sites.Of(&m, run.Env(), run.Note)
}

// model is the run's, which is found now if it has none yet.
func (s script) model(ctx context.Context, run Run) (config.Choice, error) {
	m := run.Manifest()
	if m.HasModel() {
		return m.Model, nil
	}
	found, err := models.Default(ctx, s.site(run), true)
	if err != nil {
		return config.Choice{}, err
	}
	if found.From == "" {
		return config.Choice{}, m.Settings.ErrNoModel()
	}
	run.SetModel(found)
	return found.Choice, nil
}

func (script) Tool(ctx context.Context, run Run, request activity.ToolRequest) (string, error) {
	return scriptflow.Subagent(ctx, run, request)
}
