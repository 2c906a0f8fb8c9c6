// Package kind puts the kinds of run behind one interface: a TOML workflow, a
// script, a follow-up on a job of either, a conversation, and the writing of a
// script. Nothing outside it asks which one a run is.
package kind

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/authoring"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/scriptflow"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Kind is one kind of run.
type Kind interface {
	// Outline checks a definition, and says what can be known before it runs.
	Outline(context.Context, spec.Source, *config.Config) (Outline, error)
	// Start and Resume check what a request gives, and put it in a manifest that has its definition.
	Start(*manifest.Manifest, api.Start) error
	Resume(*manifest.Manifest, api.Resume) error

	// Engine depends on the manifest alone, so a start, a resume and a recovery
	// are the same. It lists what it knows of the run's steps at once.
	Engine(Run) (activity.Engine, error)
	// Tool runs a job's call of a tool that the controller provides.
	Tool(context.Context, Run, activity.ToolRequest) (string, error)
}

// Run is what the kinds together need of a run's supervisor. Each engine takes only a part.
type Run interface {
	scriptflow.Run
	authoring.Run
	activity.Merging
	// Env is the environment of the command that started or took up the run.
	Env() config.Env
	// Note logs a line that a replay would not write again.
	Note(text string)
	// SetModel gives a run that had no model the one that was found.
	SetModel(config.Found)
	// AmendTurn changes a conversation's last turn. edit must replace the slices that it changes.
	AmendTurn(edit func(*manifest.Turn))
}

// Outline is what a definition tells of its runs.
type Outline struct {
	Title, Description string
	// Meta is a script's.
	Meta     *spec.Meta
	Warnings []string
	// Refusal is why the settings allow no run, though the definition is valid.
	Refusal error

	// Models are those that the definition names. WantsModel says that it may use the run's default model, and
	// NeedsModel that it cannot start without one.
	Models                 []tomlflow.ModelRef
	WantsModel, NeedsModel bool

	// Tools are those of MCP servers that its steps name.
	Tools []tomlflow.StepTools

	// Steps are all that it can do. They are nil where only running can tell.
	Steps []api.PlannedStep
	// Inputs have their defaults, and Required names those with none.
	Inputs   map[string]string
	Required []string
	// WorstCase is its number of jobs if every retry is used, and AgentLimit the most that the settings allow.
	WorstCase, AgentLimit int
	// InCheckout says that its jobs work in the root itself, and leave nothing to prune.
	InCheckout bool
	// LooksUp says that it may name workflows, agent types and skills as it runs.
	LooksUp bool
	// StaysHome says that it needs the user's machine to the end, and cannot be handed off.
	StaysHome bool
}

// Writes reports whether a write job is certain.
func (o *Outline) Writes() bool {
	return slices.ContainsFunc(o.Steps, func(s api.PlannedStep) bool { return s.Writes })
}

// OnlyCommands reports whether no job that it names needs a model.
func (o *Outline) OnlyCommands() bool {
	return !slices.ContainsFunc(o.Models, func(ref tomlflow.ModelRef) bool { return ref.Provider != string(jobs.DriverShell) })
}

// Definition is a checked source as a manifest holds it.
func (o *Outline) Definition(source spec.Source) manifest.Definition {
	return manifest.Definition{
		Kind: source.Kind, Scope: source.Scope, Path: source.Path, SHA256: source.SHA256(), Data: source.Data, Meta: o.Meta,
	}
}

// Kinds is what the kinds work with.
type Kinds struct {
	Runner runner.Runner
	Sites  *site.Sites
	Store  *store.Store
	// Port gives a conversation's agent its way to start and follow runs. A run that it starts through that port
	// gets id.
	Port func(agent site.User, id string) workflowtool.Runs
}

// Of is the kind of a definition.
func (k *Kinds) Of(source spec.Source) Kind {
	switch {
	case source.Kind == Conversation.Kind:
		return talk{k}
	case source.Scope == Authoring.Scope && source.Name == Authoring.Name:
		return author{Kinds: k}
	case source.Kind == spec.KindScript:
		return script{k}
	}
	return toml{}
}

// noTools is the Tool method of a kind whose jobs have no tool that the controller runs.
type noTools struct{}

func (noTools) Tool(_ context.Context, _ Run, request activity.ToolRequest) (string, error) {
	return "", jobs.Errorf(jobs.CodeInvalid, "this job has no tool %q", request.Call.Name)
}
