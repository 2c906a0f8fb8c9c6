package controller

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/memo"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/view"
	"github.com/packetflow/packetflow/spec"
)

// workflows serves the calls that list and check definitions.
type workflows struct {
	sites *site.Sites
	kinds *kind.Kinds
	// listings is each computer's project as it was last listed.
	listings memo.Map[site.RootKey, []api.Workflow]
}

func (w *workflows) validate(ctx context.Context, user site.User, req api.Lookup) (api.Validation, error) {
	s, err := w.sites.For(user, req.Computer)
	if err != nil {
		return api.Validation{}, err
	}
	source, err := lookup.In(s, w.sites.Home).Find(ctx, req.Name)
	if err != nil {
		return api.Validation{}, err
	}
	outline, err := w.kinds.Of(source).Outline(ctx, source, s.Settings)
	if err != nil {
		return api.Validation{}, err
	}
	if outline.Refusal != nil { // that is a setting and not part of the file, so the file stays valid
		outline.Warnings = append(outline.Warnings, outline.Refusal.Error())
	}
	return api.Validation{
		Valid: true, Name: outline.Title, Description: outline.Description, Source: view.Source(outline.Definition(source)),
		Inputs: outline.Inputs, Required: outline.Required, Steps: append([]api.PlannedStep{}, outline.Steps...),
		WorstCaseAgents: outline.WorstCase, AgentLimit: outline.AgentLimit, Warnings: outline.Warnings,
	}, nil
}

// list sends early what it knows without asking the computer.
func (w *workflows) list(ctx context.Context, user site.User, computer string, early func([]api.Workflow) error) ([]api.Workflow, error) {
	s, err := w.sites.For(user, computer)
	if err != nil {
		return nil, err
	}
	scopes := lookup.In(s, w.sites.Home)
	above, err := w.describe(ctx, s, scopes.Above()...)
	if err != nil {
		return nil, lookup.Invalid(err)
	}
	below, err := w.describe(ctx, s, scopes.Below()...)
	if err != nil {
		return nil, lookup.Invalid(err)
	}
	if !scopes.HasRemote() {
		return ranked(above, below), nil
	}
	if err := early(ranked(above, w.listings.Get(s.Key()), below)); err != nil {
		return nil, err
	}
	var there []api.Workflow
	err = scopes.ReadRemote(ctx, func(project spec.Layer) (err error) {
		there, err = w.describe(ctx, s, project)
		return err
	})
	if err != nil {
		return nil, err
	}
	w.listings.Put(s.Key(), there)
	return ranked(above, there, below), nil
}

// describe lists the layers' workflows. A faulty file is listed with its fault.
func (w *workflows) describe(ctx context.Context, s *site.Site, layers ...spec.Layer) ([]api.Workflow, error) {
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
			var outline kind.Outline
			source, err := entry.Source, entry.Err
			if err == nil {
				outline, err = w.kinds.Of(source).Outline(ctx, source, s.Settings)
			}
			list[i] = api.Workflow{Name: source.Name, Kind: source.Kind, Scope: source.Scope, Path: source.Path}
			list[i].Description = outline.Description
			if err != nil {
				list[i].Error = err.Error()
			} else if outline.Meta != nil {
				list[i].WhenToUse = outline.Meta.WhenToUse
			}
			if len(outline.Required)+len(outline.Inputs) > 0 {
				list[i].Inputs = &api.Inputs{Required: outline.Required, Defaults: outline.Inputs}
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
		all[i].Shadowed = seen[workflow.Name]
		seen[workflow.Name] = true
	}
	return all
}
