package controller

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"maps"
	"slices"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/conversation"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

// liveRun is a run that this controller is executing.
type liveRun struct {
	*activity.Run
	link *placement.Link
}

func (r *liveRun) snapshot() api.Run {
	run, _, _ := r.Since(0)
	return run
}

// liveRun returns the run with this id if it is running, or else nil.
func (c *controller) liveRun(id string) *liveRun {
	c.mu.Lock()
	run := c.live[id]
	c.mu.Unlock()
	if run == nil || run.Record().Status != api.Running {
		return nil
	}
	return run
}

func (c *controller) running() []*liveRun {
	c.mu.Lock()
	all := slices.Collect(maps.Values(c.live))
	c.mu.Unlock()
	return slices.DeleteFunc(all, func(run *liveRun) bool { return run.Record().Status != api.Running })
}

// recoverRuns takes up the runs that the last controller left unfinished.
func (c *controller) recoverRuns(env config.Env) {
	ids, err := c.store.Active()
	if err != nil {
		log.Printf("recovering runs: %v", err)
	}
	if len(ids) == 0 {
		return
	}
	cfg, cfgErr := config.Load(c.Home)
	if cfgErr != nil {
		cfg = config.Defaults(c.Home)
		// Started jobs keep their own settings, but no new one may start under
		// a policy other than the user's.
		cfg.Fault = cfgErr
	}
	for _, id := range ids {
		rec, err := c.store.Run(id)
		if err == nil {
			_, err = c.launch(rec, cfg, env, true)
		}
		if err != nil {
			log.Printf("recovering run %s: %v", id, err)
		}
	}
}

// launch stores a run and executes it in the background.
func (c *controller) launch(rec store.Run, cfg *config.Config, env config.Env, recovered bool) (*liveRun, error) {
	stored, err := c.store.Jobs(rec.ID)
	if err != nil {
		return nil, err
	}
	reusable, err := c.reusableJobs(rec)
	if err != nil {
		return nil, err
	}
	link := c.pool.Link(rec.Target)
	if recovered {
		link.Offer(env)
		env = env.WithBaseURLs(rec.BaseURLs)
	} else {
		rec.BaseURLs = env.BaseURLs()
	}
	services := activity.Services{
		Store: c.store, Gateway: &c.gateway, Config: cfg, Host: link.Host(), Manager: c.manager(rec.Computer, cfg),
		Local: rec.Target.IsLocal(), Tool: c.runTool,
		Background: func(work func(context.Context)) { c.background(work) },
	}
	run := &liveRun{Run: activity.Open(c.life, services, rec, stored, env, recovered), link: link}
	run.Reuse(reusable)
	engine := c.engine(run)

	if err := c.register(run); err != nil {
		return nil, err
	}
	if !recovered {
		if err := run.Amend(func(*store.Run) {}); err != nil {
			c.unregister(run)
			return nil, err
		}
	}
	release := link.Hold()
	changed := run.noteLink()
	// If the controller ends first, the next one takes the stored run up. It
	// keeps its hold, since letting go would give up its place in a Slurm queue.
	c.background(func(life context.Context) {
		defer func() {
			if life.Err() == nil {
				release()
			}
		}()
		var watching sync.WaitGroup
		watching.Go(func() { run.watchLink(changed) })
		defer watching.Wait()
		if err := run.Execute(engine); err != nil {
			// It stays in memory, so that its end can be seen at least.
			log.Printf("storing the end of run %s: %v", rec.ID, err)
			return
		}
		c.unregister(run)
	})
	return run, nil
}

func (c *controller) register(run *liveRun) error {
	rec := run.Record()
	c.mu.Lock()
	defer c.mu.Unlock()
	if other := c.live[rec.ID]; other != nil && other.Record().Epoch >= rec.Epoch {
		return jobs.Errorf(jobs.CodeInvalid, "run %s has just been resumed from elsewhere", rec.ID)
	}
	c.live[rec.ID] = run
	return nil
}

func (c *controller) unregister(run *liveRun) {
	id := run.Record().ID
	c.mu.Lock()
	if c.live[id] == run {
		delete(c.live, id)
	}
	c.mu.Unlock()
	c.countCalls(0)
}

// manager bounds a computer's jobs, by the configuration that was read last.
func (c *controller) manager(computer string, cfg *config.Config) *manager.Manager {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.managers[computer] == nil {
		c.managers[computer] = &manager.Manager{}
	}
	c.managers[computer].SetLimit(cfg.ConcurrentJobs(computer))
	return c.managers[computer]
}

// reusableJobs are the jobs of the run that rec reuses, less those whose edits
// rec cannot have: in that run's shared worktree, in another repository, or pruned.
func (c *controller) reusableJobs(rec store.Run) ([]store.Job, error) {
	if rec.Reuse == "" {
		return nil, nil
	}
	earlier, err := c.store.Run(rec.Reuse)
	if err != nil {
		return nil, err
	}
	sharedEdits := earlier.Change == nil || earlier.Change.Base != earlier.Change.Commit
	outOfReach := earlier.Pruned || earlier.Synced || rec.Synced || earlier.Root != rec.Root
	all, err := c.store.Jobs(earlier.ID)
	return slices.DeleteFunc(all, func(j store.Job) bool {
		return j.Mode == jobs.ModeSharedTurn || j.Mode == jobs.ModeSharedWrite && sharedEdits || j.Mode.Writes() && outOfReach
	}), err
}

// engine is what executes a run. It depends on the stored record alone, so a
// first start, a resume and a recovery are the same.
func (c *controller) engine(run *liveRun) activity.Engine {
	rec := run.Record()
	engine, err := c.languageEngine(run, rec)
	return func(ctx context.Context) (json.RawMessage, error) {
		if err := errors.Join(run.Config.Fault, err); err != nil {
			return nil, activity.Pausef("configuration", "%v", err)
		}
		if !rec.Prepared {
			if err := c.prepareLate(ctx, run); err != nil {
				return nil, err
			}
		}
		return engine(ctx)
	}
}

func (c *controller) languageEngine(run *liveRun, rec store.Run) (activity.Engine, error) {
	if rec.Source.Kind == kindConversation {
		return conversation.New(run.Run), nil
	}
	if rec.Source.Kind == spec.KindScript {
		return c.scriptEngine(run), nil
	}
	workflow, err := parseTOML(sourceOf(rec))
	if err != nil {
		return nil, err
	}
	inputs, err := workflow.Resolve(rec.Inputs)
	if err != nil {
		return nil, err
	}
	return tomlflow.New(run.Run, workflow, tomlflow.Options{Inputs: inputs, Builtin: rec.Source.Scope == spec.ScopeBuiltin}), nil
}

// site is the run's own, with nobody to prompt.
func (r *liveRun) site() *site {
	rec, env := r.Record(), r.Env()
	return &site{
		cfg: r.Config, env: env, login: placement.Login{Env: env, Notice: r.Log},
		project: rec.Project, inherited: rec.RemoteSession, computer: rec.Target, link: r.link, root: rec.ProjectRoot,
	}
}

// prepareLate prepares a run whose allocation was still queued at its start.
func (c *controller) prepareLate(ctx context.Context, run *liveRun) error {
	if _, err := run.Host.Hello(ctx); err != nil {
		return err
	}
	s, rec := run.site(), run.Record()
	def, err := c.parse(ctx, sourceOf(rec))
	if err != nil {
		return err
	}
	if err := c.prepare(ctx, s, def, &rec, sync.OnceValues(func() (survey, error) { return c.survey(ctx, s) })); err != nil {
		return err
	}
	return run.Amend(func(live *store.Run) {
		live.Prepared, live.Root, live.ProjectRoot, live.Commit = true, rec.Root, rec.ProjectRoot, rec.Commit
		live.SharedWorktree, live.Warnings = rec.SharedWorktree, rec.Warnings
		live.SetModel(rec.Choice, rec.ModelFrom)
	})
}

// watchLink keeps the run's waiting_on true to its link, until the run is done.
func (r *liveRun) watchLink(changed <-chan struct{}) {
	for {
		select {
		case <-changed:
			changed = r.noteLink()
		case <-r.Done():
			return
		}
	}
}

func (r *liveRun) noteLink() (changed <-chan struct{}) {
	state, changed := r.link.State()
	switch state.Phase {
	case placement.PhaseConnecting, placement.PhaseReconnecting:
		r.SetLink(api.OnLink, state.Detail)
	case placement.PhaseNeedsLogin:
		r.SetLink(api.OnLogin, state.Detail)
	case placement.PhaseQueued:
		r.SetLink(api.OnAllocation, state.Detail)
	case placement.PhaseIdle, placement.PhaseUp:
		r.SetLink("", "")
	}
	return changed
}
