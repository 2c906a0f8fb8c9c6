package controller

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/scriptflow"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

var runIDForm = regexp.MustCompile(`^wf_[a-z0-9-]{6,60}$`)

// start checks all that can be checked, and only then stores and starts a run.
func (c *controller) start(ctx context.Context, peer *rpc.Peer, req api.Start) (api.Run, error) {
	if req.ID = cmp.Or(req.ID, activity.NewID("wf_", 8)); !runIDForm.MatchString(req.ID) {
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "%q is not a run id", req.ID)
	}
	if started, err := c.view(req.ID); jobs.CodeOf(err) != jobs.CodeNotFound {
		return started, err
	}
	c.starting.put(req.ID, true)
	defer c.starting.remove(req.ID)
	s, err := c.site(peer, req.Computer)
	if err != nil {
		return api.Run{}, err
	}
	if req.Root != "" {
		if s.root = req.Root; s.computer.IsLocal() {
			s.root = localPath(peer, req.Root)
		}
	}
	defer s.link.Hold()()
	warm := s.phase() == placement.PhaseUp
	survey := sync.OnceValues(func() (survey, error) { return c.survey(ctx, s) })

	source, settled, err := c.startSource(peer, s, req)
	if !settled {
		if s.computer.Slurm == "" {
			go survey() //nolint:errcheck // it goes out beside the lookup, and prepare takes its result
		}
		source, err = s.findThere(ctx, req.Name)
	}
	if err != nil {
		return api.Run{}, err
	}
	def, err := c.parse(ctx, source)
	if err != nil {
		return api.Run{}, err
	}
	rec, err := c.newRun(peer, s, def, req)
	if err != nil {
		return api.Run{}, err
	}

	// When the survey can change nothing but the header, it need not hold up the
	// first job: the agent itself starts nothing in a root that has gone, and no
	// write job outside a repository.
	if warm && settled && !rec.Synced && req.Root == "" && def.toml != nil {
		needsNothing := !usesModel(def) && !writes(def) && !rec.SharedWorktree
		if needsNothing || c.repositories.get(rootKey{s.computer.Name, s.root}) {
			return c.startAhead(ctx, s, def, rec, survey)
		}
	}
	if err := c.prepareNow(ctx, s, def, &rec, survey); err != nil {
		return api.Run{}, err
	}
	if req.Root != "" {
		if err := c.pool.Registry().RememberRoot(s.computer.Name, s.project, rec.ProjectRoot); err != nil {
			return api.Run{}, err
		}
	}
	run, err := c.launch(rec, s.cfg, s.env, false)
	if err != nil {
		return api.Run{}, err
	}
	return run.snapshot(), nil
}

func (c *controller) startSource(peer *rpc.Peer, s *site, req api.Start) (source spec.Source, settled bool, err error) {
	if req.Script != "" {
		source, err = c.storeInline(peer, req.Script)
		return source, true, err
	}
	return s.findHere(peer, req.Name)
}

// startAhead starts a run while its root is still being surveyed, which saves
// a round trip. If the survey fails, the run is taken back.
func (c *controller) startAhead(ctx context.Context, s *site, def definition, rec store.Run, survey func() (survey, error)) (api.Run, error) {
	go survey() //nolint:errcheck // its result is taken below
	if err := c.settleModels(ctx, s, def, &rec, true); err != nil {
		return api.Run{}, err
	}
	rec.Prepared = true
	run, err := c.launch(rec, s.cfg, s.env, false)
	if err != nil {
		return api.Run{}, err
	}
	found, err := survey()
	switch {
	case err == nil:
		// The commit is only shown, and is stored again when the run ends.
		_ = run.Amend(found.note)
	case jobs.CodeOf(err) == jobs.CodeInvalid:
		_ = run.Stop(true)
		<-run.Done()
		if c.store.Forget(rec.RunSummary) == nil {
			return api.Run{}, err
		}
	}
	// After any other error a job may have started, so the run stands.
	return run.snapshot(), nil
}

// newRun is the record of a run that has not been prepared yet.
func (c *controller) newRun(peer *rpc.Peer, s *site, def definition, req api.Start) (rec store.Run, err error) {
	now := time.Now()
	rec = store.Run{
		Target: s.computer, ProjectRoot: s.root, Inputs: req.Inputs, Args: req.Args,
		TokenBudget: s.cfg.Limits.TokenBudget, EpochBegan: now, RemoteSession: s.inherited,
	}
	rec.RunSummary = api.RunSummary{
		ID: req.ID, Computer: s.computer.Name, Status: api.Running,
		TaskType: api.WorkflowParent, Parent: peer.Conversation, Project: s.project, Created: now,
	}
	rec.Root, rec.Synced = s.root, req.Sync || s.root == ""
	rec.SharedWorktree = req.SharedWorktree != nil && *req.SharedWorktree
	if rec.Synced && !isRepository(s.project) {
		return rec, jobs.Errorf(jobs.CodeInvalid,
			"there is nothing to sync to %s, since %s is not in a git repository: run from one, or name a folder there with --root", s.computer.Name, s.project)
	}
	if def.toml != nil {
		rec.Inputs, err = tomlInputs(req)
		rec.Args = nil
	} else {
		err = scriptOptions(&rec, def, req)
	}
	if err != nil {
		return rec, err
	}
	if err := s.define(&rec, def, req.Budget, req.Model); err != nil {
		return rec, err
	}
	if req.Reuse != "" {
		rec.Reuse, err = c.reusable(peer, s, req.Reuse)
	}
	return rec, err
}

// tomlInputs merges --args into the key=value pairs.
func tomlInputs(req api.Start) (map[string]string, error) {
	if req.OnAgentError != "" {
		return nil, jobs.Errorf(jobs.CodeInvalid, "--on-agent-error is for scripts: a TOML phase takes continue_on_error")
	}
	given, err := scriptflow.Inputs(req.Args)
	inputs := map[string]string{}
	maps.Copy(inputs, given)
	maps.Copy(inputs, req.Inputs)
	return inputs, invalid(err)
}

// define sets what both a start and a resume decide: the definition, and the
// budget and model if they are given.
func (s *site) define(rec *store.Run, def definition, budget *int64, model string) (err error) {
	rec.Workflow, rec.Source, rec.Definition, rec.Warnings = def.title, def.origin(), def.Data, slices.Clone(def.warnings)
	if budget != nil {
		if rec.TokenBudget = *budget; *budget < 0 {
			return jobs.Errorf(jobs.CodeInvalid, "the budget cannot be negative; 0 means none")
		}
	}
	if err := s.chooseModel(rec, model); err != nil || def.toml == nil {
		return err
	}
	if _, err := def.toml.Resolve(rec.Inputs); err != nil {
		return invalid(err)
	}
	rec.Warnings, err = tomlflow.CheckGuard(def.toml, s.cfg)
	return err
}

// reusable resolves --reuse. Results hold paths and commits of one computer.
func (c *controller) reusable(peer *rpc.Peer, s *site, name string) (string, error) {
	earlier, err := c.storedRun(peer, api.RunRef{Run: name})
	if err == nil && !earlier.Target.SameIdentity(s.computer) {
		err = jobs.Errorf(jobs.CodeInvalid, "run %s was on %s, so a run on %s cannot reuse it", earlier.ID, earlier.Computer, s.computer.Name)
	}
	return earlier.ID, err
}

// resume replays a run that has ended, from its definition as that is now.
func (c *controller) resume(ctx context.Context, peer *rpc.Peer, req api.Resume) (api.Run, error) {
	rec, err := c.storedRun(peer, req.RunRef)
	if err != nil {
		return api.Run{}, err
	}
	switch run := c.liveRun(rec.ID); {
	case !isWorkflow(rec.RunSummary):
		return api.Run{}, errNotARun(rec.ID)
	case run != nil && (req.Budget != nil || req.Model != "" || req.Script != "" || req.Name != "" || req.Args != nil):
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "run %s is still running, so its budget, model, definition and args cannot be changed", rec.ID)
	case run != nil:
		return run.snapshot(), nil
	case rec.Pruned:
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s was pruned, so the edits that its results stand for have gone: `packetflow workflows run --reuse %[1]s ...` starts anew with the results of its read-only jobs", rec.ID)
	case rec.Status == api.Cancelled:
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s was cancelled, which is final: `packetflow workflows run --reuse %[1]s ...` starts anew with its completed results", rec.ID)
	}
	s, err := c.siteOf(peer, rec.ID, rec.Target)
	if err != nil {
		return api.Run{}, err
	}
	defer s.link.Hold()()
	source, found, err := c.resumeSource(ctx, peer, s, &rec, req)
	if err != nil {
		return api.Run{}, err
	}
	def, err := c.parse(ctx, source)
	if err != nil {
		return api.Run{}, err
	}
	if err := s.define(&rec, def, req.Budget, req.Model); err != nil {
		return api.Run{}, err
	}
	if !found {
		rec.Warnings = append(rec.Warnings, source.Path+" has gone, so the run's own copy is used")
	}
	rec.Reopen()
	rec.Target, s.project, s.root = s.computer, rec.Project, rec.Root
	if err := c.prepareNow(ctx, s, def, &rec, sync.OnceValues(func() (survey, error) { return c.survey(ctx, s) })); err != nil {
		return api.Run{}, err
	}
	run, err := c.launch(rec, s.cfg, s.env, false)
	if err != nil {
		return api.Run{}, err
	}
	return run.snapshot(), nil
}
