// Package plan turns a request into a manifest. It resolves the computer, finds
// the definition, settles the models and prepares the folder that the run works
// in. It may ask the user, and it starts nothing and stores no run.
package plan

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

// Planner makes plans. Each holds its computer's link open until the context
// that it was made in ends, by when the run has a hold of its own.
type Planner struct {
	Sites    *site.Sites
	Kinds    *kind.Kinds
	Models   *models.Checker
	Deputies *handoff.Lines
}

// Claim is the right to begin a run, which its supervisor gives to one request at a time.
type Claim struct {
	ID string
	// Earlier is the run as it last ended, or nil for a new one.
	Earlier *store.Run
	// Reuse is the run that a new one builds on, if any.
	Reuse *store.Run
	// Reserve has a computer keep the run's files from every prune. It does not
	// block, and may be repeated.
	Reserve func(placement.Computer)
}

// Plan is a run that is ready to begin.
type Plan struct {
	Manifest manifest.Manifest
	// Env has the keys, and is never stored.
	Env config.Env
	// Handover is set if the computer's deputy is to drive the run.
	Handover *store.Handover
	// Seed, if set, is the conversation that a follow-up begins with. It is stored with the run.
	Seed *store.Task
	// Overlap, if set, waits for a check of the root that is still under way, so that the first job need not. It
	// returns what to add to the manifest. An error with jobs.CodeInvalid means that no job can have started.
	Overlap func() (amend func(*manifest.Manifest), err error)
}

// draft is a manifest that is being made.
type draft struct {
	*Planner
	site    *site.Site
	claim   Claim
	m       manifest.Manifest
	outline kind.Outline
	// handOff is nil for a run that this controller is to drive.
	handOff *handOff
	// resync says that a run which has its files is to get the checkout as it is now.
	resync bool
	// toolsChecked says that the MCP servers have been asked, which is worth doing only once.
	toolsChecked bool
	// survey asks the computer for the state of the root: its repository, and what it lacks. It asks once, however
	// often it is called.
	survey func() (site.Survey, error)
}

// newDraft begins from a manifest, under the site's settings. The site's root is the one to survey.
func (p *Planner) newDraft(ctx context.Context, s *site.Site, claim Claim, m manifest.Manifest) *draft {
	context.AfterFunc(ctx, s.Link.Hold())
	m.Version = manifest.Version
	m.Settings, m.BaseURLs = s.Settings, nil
	m.Place.Computer = s.Computer
	survey := sync.OnceValues(func() (site.Survey, error) { return s.Survey(ctx) })
	return &draft{Planner: p, site: s, claim: claim, m: m, survey: survey}
}

// newManifest is that of a new run in the site's root.
func newManifest(s *site.Site, id string, taskType api.TaskType) manifest.Manifest {
	return manifest.Manifest{
		Version: manifest.Version, Replay: manifest.ReplayAsked, Run: id, TaskType: taskType,
		Place: manifest.Place{Computer: s.Computer, Project: s.Project, RemoteSession: s.RemoteSession, Root: s.Root, ProjectRoot: s.Root},
	}
}

// surveyAhead sends the survey out, so that it overlaps with other work.
func (d *draft) surveyAhead() {
	go d.survey() //nolint:errcheck // its result is taken by a later call
}

func (d *draft) scopes() lookup.Scopes { return lookup.In(d.site, d.Sites.Home) }

// limitAgents takes up a request's --max-agents, or else the run's own. It stands in for both
// settings, since a script may call a TOML workflow. It must come before define.
func (d *draft) limitAgents(most int) error {
	if most < 0 {
		return jobs.Errorf(jobs.CodeInvalid, "--max-agents is %d, and must be at least 1", most)
	}
	d.m.MaxAgents = cmp.Or(most, d.m.MaxAgents)
	if d.m.MaxAgents == 0 {
		return nil
	}
	settings := *d.site.Settings
	settings.Limits.TOMLAgents, settings.Limits.ScriptAgents = d.m.MaxAgents, d.m.MaxAgents
	d.site.Settings, d.m.Settings = &settings, &settings
	return nil
}

// define checks a source, and makes it the run's definition.
func (d *draft) define(ctx context.Context, k kind.Kind, source spec.Source) (err error) {
	d.outline, err = k.Outline(ctx, source, d.site.Settings)
	d.m.Title, d.m.Definition = d.outline.Title, d.outline.Definition(source)
	d.m.Warnings = slices.Concat(d.outline.Warnings, d.site.Warnings)
	return err
}

// takeLimitsAndModel takes the budget, the cap on cost and the model from a request, where it gives them. It
// refuses a run that would store a secret, or that the settings could not see through.
func (d *draft) takeLimitsAndModel(budget *int64, maxCost *float64, model string) error {
	if budget != nil {
		d.m.TokenBudget = *budget
	}
	if d.m.TokenBudget < 0 {
		return jobs.Errorf(jobs.CodeInvalid, "the budget cannot be negative; 0 means none")
	}
	if err := cmp.Or(d.limitCost(maxCost), d.checkNoSecretIsStored(), d.chooseModel(model)); err != nil {
		return err
	}
	return d.outline.Refusal
}

func (d *draft) plan() Plan {
	plan := Plan{Manifest: d.m, Env: d.site.User.Env}
	if d.handOff != nil {
		plan.Handover = &d.handOff.Handover
		// Naming a secret with --secret is itself the permission to send it.
		sent := slices.Concat(plan.Handover.Keys, d.m.SecretNames())
		plan.Handover.Keys = slices.Compact(slices.Sorted(slices.Values(sent)))
	}
	return plan
}
