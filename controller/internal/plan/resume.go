package plan

import (
	"context"
	"os"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Resume plans a run that has ended once more, from its definition and the
// settings as those are now. It keeps its place, and its version of the hash.
func (p *Planner) Resume(ctx context.Context, user site.User, claim Claim, req api.Resume) (Plan, error) {
	earlier := claim.Earlier
	if err := checkResumable(earlier); err != nil {
		return Plan{}, err
	}
	s, err := p.Sites.Revisit(user, &earlier.Manifest)
	if err != nil {
		return Plan{}, err
	}
	d := p.newDraft(ctx, s, claim, earlier.Manifest)
	if err := d.limitAgents(req.MaxAgents); err != nil {
		return Plan{}, err
	}
	if err := d.decideHandOff(req.HandOff, req.SendKey); err != nil {
		return Plan{}, err
	}
	if err := d.takeSecrets(req.Secrets, earlier, req.SendKey); err != nil {
		return Plan{}, err
	}
	if _, err := os.Stat(d.m.Place.Project); err != nil && d.m.Handed {
		d.m.Place.Project = s.Project // another laptop started it
	}
	stored := d.m.Source()
	source, found, err := d.findAgain(ctx, stored, req)
	if err != nil {
		return Plan{}, err
	}
	k := p.Kinds.OfRun(&d.m)
	if err := d.define(ctx, k, source); err != nil {
		return Plan{}, err
	}
	if !found {
		d.m.Warnings = append(d.m.Warnings, source.Path+" has gone, so the run's own copy is used")
	}
	if err := k.Resume(&d.m, req); err != nil {
		return Plan{}, err
	}
	if err := d.takeLimitsAndModel(req.Budget, req.MaxCost, req.Model); err != nil {
		return Plan{}, err
	}
	d.m.Found = d.m.Found.Builtins()
	d.m.Found.Answered = d.m.Found.Wanted
	d.m.Place.Reserved = d.m.Place.Reserved || d.needsFiles()
	s.Project, s.Root = d.m.Place.Project, d.m.Place.Root
	if req.Sync {
		if err := d.askResync(); err != nil {
			return Plan{}, err
		}
	}
	err = d.prepare(ctx)
	return d.plan(), err
}

func checkResumable(run *store.Run) error {
	switch {
	case run.Manifest.Version > manifest.Version:
		return jobs.Errorf(jobs.CodeInvalid, "run %s was planned by a newer packetflow: upgrade this one", run.ID)
	case run.Pruned:
		return jobs.Errorf(jobs.CodeInvalid, "run %s was pruned, so the edits that its results stand for have gone%s",
			run.ID, advice.Offer("To start anew", advice.Anew(run)))
	case run.Status == api.Cancelled:
		return jobs.Errorf(jobs.CodeInvalid, "run %s was cancelled, which is final%s",
			run.ID, advice.Offer("To start anew, with its completed results", advice.Anew(run)))
	}
	return nil
}

// findAgain is the definition that a run goes on with: the one that the request
// brings, or else its own as that is now. found is false if its file has gone.
func (d *draft) findAgain(ctx context.Context, stored spec.Source, req api.Resume) (source spec.Source, found bool, err error) {
	switch {
	case req.Script != "":
		source, err = d.scopes().SaveInline(req.Script)
	case req.Name != "" && req.Name != stored.Path:
		source, err = d.scopes().Find(ctx, req.Name)
	default:
		return d.scopes().Reread(ctx, stored)
	}
	if err == nil && source.Kind != stored.Kind {
		err = jobs.Errorf(jobs.CodeInvalid,
			"run %s is of the kind %s, and cannot go on as %s: start a new run", d.m.Run, stored.Kind, source.Kind)
	}
	return source, true, err
}
