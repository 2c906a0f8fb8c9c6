package plan

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/authoring"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Start plans a new run of a workflow.
func (p *Planner) Start(ctx context.Context, user site.User, claim Claim, req api.Start) (Plan, error) {
	s, err := p.Sites.For(user, req.Computer)
	if err != nil {
		return Plan{}, err
	}
	if req.Root != "" {
		s.Root = req.Root
		if s.Computer.IsLocal() {
			s.Root = user.Path(req.Root)
		}
	}
	warm := s.Up()
	d := p.newDraft(ctx, s, claim, newManifest(s, claim.ID, api.WorkflowParent))
	if err := d.limitAgents(req.MaxAgents); err != nil {
		return Plan{}, err
	}
	if err := d.decideHandOff(req.HandOff, req.SendKey); err != nil {
		return Plan{}, err
	}
	if err := d.takeEnv(req.Env); err != nil {
		return Plan{}, err
	}
	if err := d.takeSecrets(req.Secrets, claim.Reuse, req.SendKey); err != nil {
		return Plan{}, err
	}
	source, askedComputer, err := d.find(ctx, req)
	if err != nil {
		return Plan{}, err
	}
	if err := d.accept(ctx, source, req); err != nil {
		return Plan{}, err
	}
	d.m.Place.RootRemembered = s.RootRemembered
	if !askedComputer && req.Root == "" && d.canOverlap(warm) {
		return d.overlap(ctx)
	}
	if err := d.prepare(ctx); err != nil {
		return Plan{}, err
	}
	if req.Root != "" {
		d.m.Place.RootRemembered = !s.Computer.IsLocal() && d.m.Place.ProjectRoot != s.Computer.Root
		err = p.Sites.Pool.Registry().RememberRoot(s.Computer.Name, s.Project, d.m.Place.ProjectRoot)
	}
	return d.plan(), err
}

// find returns the definition that a request names or brings.
func (d *draft) find(ctx context.Context, req api.Start) (source spec.Source, askedComputer bool, err error) {
	if req.Script != "" {
		source, err = d.scopes().SaveInline(req.Script)
		return source, false, err
	}
	source, settled, err := d.scopes().FindHere(req.Name)
	if settled {
		return source, false, err
	}
	if d.site.Computer.Slurm == "" || d.m.Handed {
		d.surveyAhead()
	}
	source, err = d.scopes().FindThere(ctx, req.Name)
	return source, true, err
}

// accept checks all of a new run that takes no network.
func (d *draft) accept(ctx context.Context, source spec.Source, req api.Start) error {
	s, k := d.site, d.Kinds.Of(source)
	if err := d.define(ctx, k, source); err != nil {
		return err
	}
	d.m.Parent, d.m.TokenBudget = s.User.Conversation, s.Settings.Limits.TokenBudget
	d.m.Place.Synced = req.Sync || s.Root == ""
	d.m.Place.SharedWorktree = req.SharedWorktree != nil && *req.SharedWorktree
	if d.m.Place.Synced {
		if err := s.CheckSync(req.Sync); err != nil {
			return err
		}
	}
	if err := k.Start(&d.m, req); err != nil {
		return err
	}
	if err := d.takeLimitsAndModel(req.Budget, req.MaxCost, req.Model); err != nil {
		return err
	}
	if earlier := d.claim.Reuse; earlier != nil {
		// Results hold the paths and commits of one computer.
		if !earlier.Manifest.Place.Computer.SameIdentity(s.Computer) {
			return jobs.Errorf(jobs.CodeInvalid,
				"run %s was on %s, so a run on %s cannot reuse it", earlier.ID, earlier.Computer, s.Computer.Name)
		}
		d.m.Reuse = earlier.ID
	}
	d.m.Place.Reserved = d.needsFiles()
	return nil
}

// canOverlap reports whether the survey could only add a commit and warnings to the manifest. Then it need not
// hold up the first job: the agent itself starts nothing in a root that has gone, and no write job outside a
// repository. warm says that the link was up when the request came.
func (d *draft) canOverlap(warm bool) bool {
	if d.m.Place.Synced || d.m.Handed || d.outline.Steps == nil {
		return false
	}
	if gpus, _ := d.mostGPUs(); gpus > 0 {
		return false
	}
	needsNothing := d.outline.OnlyCommands() && !d.outline.Writes() && !d.m.Place.SharedWorktree
	if needsNothing {
		return warm || d.site.Computer.Slurm == "" // an allocation may have to wait its turn
	}
	// A coding agent's fitness for a computer with no sandbox is known only once the model is settled.
	last, known := d.site.KnownRepository()
	return warm && known && last.There.Lacks.Sandbox == "" && d.checkFitness(last) == nil
}

// overlap is the plan of a run that begins while its root is still being surveyed.
func (d *draft) overlap(ctx context.Context) (Plan, error) {
	d.surveyAhead()
	// A failed login must leave no run behind.
	if err := d.site.Link.Connect(ctx, d.site.User.Login()); err != nil {
		return Plan{}, err
	}
	if err := d.settleModels(ctx, true); err != nil {
		return Plan{}, err
	}
	d.m.Place.Prepared = true
	plan := d.plan()
	plan.Overlap = func() (func(*manifest.Manifest), error) {
		found, err := d.survey()
		return func(m *manifest.Manifest) {
			m.Warnings = slices.Concat(m.Warnings, d.shortcomings(found))
			noteSurvey(m, found)
		}, err
	}
	return plan, nil
}

// Create plans a run in which an agent writes a script.
func (p *Planner) Create(ctx context.Context, user site.User, claim Claim, req api.Create) (Plan, error) {
	s, err := p.Sites.For(user, "")
	if err != nil {
		return Plan{}, err
	}
	args, err := authoringArgs(s, req)
	if err != nil {
		return Plan{}, err
	}
	d := p.newDraft(ctx, s, claim, newManifest(s, claim.ID, api.WorkflowParent))
	if err := d.accept(ctx, kind.Authoring, api.Start{Args: args, Model: req.Model}); err != nil {
		return Plan{}, err
	}
	err = d.prepare(ctx)
	return d.plan(), err
}

func authoringArgs(s *site.Site, req api.Create) (json.RawMessage, error) {
	request := authoring.Request{Task: req.Task, Dir: s.Project, Name: req.Name, Overwrite: req.Overwrite}
	if req.User {
		request.Dir = s.Settings.Shell.Home
	}
	switch {
	case request.Dir == "":
		return nil, jobs.Errorf(jobs.CodeInvalid, "--user saves in your home folder, and HOME is not set")
	case s.RemoteSession && !req.User:
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"scripts are saved on this machine, whose project a session on %s does not use: add --user to save it in your home folder",
			s.Computer.Name)
	}
	if err := request.Check(); err != nil {
		return nil, err
	}
	return json.Marshal(request)
}
