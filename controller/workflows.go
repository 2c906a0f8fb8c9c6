package controller

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// definition is a workflow that has been checked.
type definition struct {
	spec.Source
	title, description string
	warnings           []string
	// One of these is set, except for a conversation.
	toml *spec.Workflow
	meta *spec.Meta
}

func (c *controller) parse(ctx context.Context, source spec.Source) (definition, error) {
	if source.Kind == kindConversation {
		return conversationDefinition(), nil
	}
	if source.Kind == spec.KindScript {
		return c.parseScript(ctx, source)
	}
	workflow, err := parseTOML(source)
	if err != nil {
		return definition{}, err
	}
	return definition{Source: source, title: workflow.Name, description: workflow.Description, toml: workflow}, nil
}

func parseTOML(source spec.Source) (*spec.Workflow, error) {
	if source.Path == "" {
		source.Path = source.Name + ".toml"
	}
	workflow, err := spec.Parse(source.Path, source.Data)
	return workflow, invalid(err)
}

func (d definition) origin() api.Source {
	return api.Source{Scope: d.Scope, Path: d.Path, SHA256: d.SHA256(), Kind: d.Kind, Meta: d.meta}
}

// sourceOf is the definition that a run was last started with.
func sourceOf(rec store.Run) spec.Source {
	return spec.Source{Name: rec.Workflow, Scope: rec.Source.Scope, Kind: rec.Source.Kind, Path: rec.Source.Path, Data: rec.Definition}
}

func (c *controller) validate(ctx context.Context, peer *rpc.Peer, lookup api.Lookup) (api.Validation, error) {
	s, err := c.site(peer, lookup.Computer)
	if err != nil {
		return api.Validation{}, err
	}
	source, err := s.find(ctx, peer, lookup.Name)
	if err != nil {
		return api.Validation{}, err
	}
	def, err := c.parse(ctx, source)
	if err != nil {
		return api.Validation{}, err
	}
	v := api.Validation{
		Valid: true, Name: def.title, Description: def.description, Source: def.origin(),
		Steps: []api.PlannedStep{}, AgentLimit: s.cfg.Limits.ScriptAgents, Warnings: def.warnings,
	}
	if def.toml == nil {
		return v, nil
	}
	v.Inputs, v.Required, v.Steps = def.toml.Inputs, def.toml.Required(), tomlflow.Plan(def.toml)
	v.WorstCaseAgents, v.AgentLimit = def.toml.WorstCase(), s.cfg.Limits.TOMLAgents
	// The guard is a setting and not part of the file, so the file stays valid.
	if v.Warnings, err = tomlflow.CheckGuard(def.toml, s.cfg); err != nil {
		v.Warnings = []string{err.Error()}
	}
	return v, nil
}

type listingKey struct{ computer, root string }

func (c *controller) listWorkflows(ctx context.Context, peer *rpc.Peer, computer string, early func([]api.Workflow) error) ([]api.Workflow, error) {
	s, err := c.site(peer, computer)
	if err != nil {
		return nil, err
	}
	above, err := c.describe(ctx, s.above()...)
	if err != nil {
		return nil, invalid(err)
	}
	below, err := c.describe(ctx, s.below()...)
	if err != nil {
		return nil, invalid(err)
	}
	if !s.hasRemoteProject() {
		return ranked(above, below), nil
	}
	key := listingKey{s.computer.Name, s.root}
	if err := early(ranked(above, c.listings.get(key), below)); err != nil {
		return nil, err
	}
	var there []api.Workflow
	err = s.readProject(ctx, func(project spec.Layer) (err error) {
		there, err = c.describe(ctx, project)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.listings.put(key, there)
	return ranked(above, there, below), nil
}

// describe lists the layers' workflows. A faulty file is listed with its fault.
func (c *controller) describe(ctx context.Context, layers ...spec.Layer) ([]api.Workflow, error) {
	var entries []spec.Entry
	for _, layer := range layers {
		more, err := spec.List(layer)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	list := make([]api.Workflow, len(entries))
	var group errgroup.Group
	group.SetLimit(4) // each script takes a process
	for i, entry := range entries {
		group.Go(func() error {
			var def definition
			source, err := entry.Source, entry.Err
			if err == nil {
				def, err = c.parse(ctx, source)
			}
			list[i] = api.Workflow{Name: source.Name, Kind: source.Kind, Scope: source.Scope, Path: source.Path, Description: def.description}
			if err != nil {
				list[i].Error = err.Error()
			} else if def.meta != nil {
				list[i].WhenToUse = def.meta.WhenToUse
			}
			return ctx.Err()
		})
	}
	return list, group.Wait()
}

// ranked joins lists, highest precedence first, and marks what is shadowed.
func ranked(lists ...[]api.Workflow) []api.Workflow {
	all, seen := slices.Concat(lists...), map[string]bool{}
	for i, workflow := range all {
		all[i].Shadowed, seen[workflow.Name] = seen[workflow.Name], true
	}
	return all
}

// usesModel reports whether a TOML workflow has a job that is no command.
func usesModel(def definition) bool {
	return slices.ContainsFunc(tomlflow.Models(def.toml), func(ref tomlflow.ModelRef) bool { return ref.Provider != string(jobs.DriverShell) })
}

// writes reports whether a workflow is known to have a write job.
func writes(def definition) bool {
	return def.toml != nil && slices.ContainsFunc(tomlflow.Plan(def.toml), func(s api.PlannedStep) bool { return s.Writes })
}
