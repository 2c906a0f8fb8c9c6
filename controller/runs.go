package controller

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/controller/internal/view"
	"github.com/packetflow/packetflow/jobs"
)

// runs serves the calls that begin, steer and end runs.
type runs struct {
	planner *plan.Planner
	group   *supervisor.Group
	catalog catalog.Catalog
}

var (
	runIDForm = regexp.MustCompile(`^wf_[a-z0-9-]{6,60}$`)
	errExists = errors.New("the run exists")
)

func newRunID() string { return activity.NewID(catalog.RunPrefix, 8) }

// start begins a new run. Asked again with the same id, it shows that run.
func (r runs) start(ctx context.Context, user site.User, req api.Start) (_ api.Run, err error) {
	id := cmp.Or(req.ID, newRunID())
	if !runIDForm.MatchString(id) {
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "%q is not a run id", id)
	}
	if started, err := r.catalog.Run(id); jobs.CodeOf(err) != jobs.CodeNotFound {
		return started, err
	}
	var reuse string
	if req.Reuse != "" {
		reuse, err = r.catalog.RunID(user, api.RunRef{Run: req.Reuse})
		if err != nil {
			return api.Run{}, err
		}
	}
	run, err := r.group.Begin(ctx, id, reuse, func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		if claim.Earlier != nil {
			return plan.Plan{}, errExists
		}
		return r.planner.Start(ctx, user, claim, req)
	})
	if errors.Is(err, errExists) || errors.Is(err, supervisor.ErrRunning) {
		return r.catalog.Run(id)
	}
	return shown(run, err)
}

// shown is the reply to a call that has begun a run.
func shown(run *supervisor.Run, err error) (api.Run, error) {
	if err != nil {
		return api.Run{}, err
	}
	state, _, _ := run.Since(supervisor.Cursor{})
	return view.Run(state), nil
}

// create begins a run in which an agent writes a script.
func (r runs) create(ctx context.Context, user site.User, req api.Create) (api.Run, error) {
	return shown(r.group.Begin(ctx, newRunID(), "", func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		return r.planner.Create(ctx, user, claim, req)
	}))
}

// resume begins a run that has ended once more. One that is running is only shown.
func (r runs) resume(ctx context.Context, user site.User, req api.Resume) (api.Run, error) {
	id, err := r.catalog.RunID(user, req.RunRef)
	if err != nil {
		return api.Run{}, err
	}
	if strings.HasPrefix(id, catalog.ConversationPrefix) {
		return api.Run{}, kind.ErrNotAWorkflow(id)
	}
	run, err := r.group.Begin(ctx, id, "", func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		return r.planner.Resume(ctx, user, claim, req)
	})
	if !errors.Is(err, supervisor.ErrRunning) {
		return shown(run, err)
	}
	if req.Budget != nil || req.Model != "" || req.Script != "" || req.Name != "" || req.Args != nil {
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s is still running, so its budget, model, definition and args cannot be changed", id)
	}
	return shown(run, nil)
}

func (r runs) watch(ctx context.Context, user site.User, ref api.RunRef, send func(api.Run) error) (rpc.None, error) {
	return rpc.None{}, r.catalog.Watch(ctx, user, ref, send)
}

// stop returns the runs once they have ended, or as they are if that cannot be confirmed soon.
func (r runs) stop(ctx context.Context, user site.User, req api.Stop) ([]api.Run, error) {
	ids, err := r.toStop(user, req.RunRef)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if err := r.group.Stop(ctx, id, req.Abandon, user.Env); err != nil && jobs.CodeOf(err) != jobs.CodeNotFound {
			return nil, err
		}
	}
	began, stopped := time.Now(), []api.Run{}
	for _, id := range ids {
		if run := r.group.Running(id); run != nil {
			run.Await(ctx, run.Done(), began)
		}
		switch run, err := r.catalog.Run(id); {
		case err == nil:
			stopped = append(stopped, run)
		case jobs.CodeOf(err) != jobs.CodeNotFound: // a start that was called off leaves no run
			return nil, err
		}
	}
	return stopped, ctx.Err()
}

func (r runs) toStop(user site.User, ref api.RunRef) ([]string, error) {
	if ref.Run == "all" {
		return slices.DeleteFunc(r.group.Busy(), func(id string) bool { return !strings.HasPrefix(id, catalog.RunPrefix) }), nil
	}
	id, err := r.catalog.RunID(user, ref)
	return []string{id}, err
}

func (r runs) stopJob(ctx context.Context, user site.User, name string) (api.Job, error) {
	job, err := r.catalog.JobOrTop(user, name)
	if err != nil {
		return job, err
	}
	// A short prefix that was meant for a job must not end a whole run.
	if job.ID == job.Run {
		return job, jobs.Errorf(jobs.CodeInvalid, "%s is not a single job: `packetflow workflows stop %[1]s` ends all of it", job.ID)
	}
	run := r.group.Running(job.Run)
	if run == nil {
		return job, nil
	}
	done, err := run.StopJob(job.ID)
	if err != nil {
		return job, err
	}
	run.Await(ctx, done, time.Now())
	if ctx.Err() != nil {
		return job, ctx.Err()
	}
	return r.catalog.Job(job.ID)
}

func (r runs) answer(_ context.Context, _ site.User, answer api.Answer) (none rpc.None, err error) {
	if !slices.ContainsFunc(r.group.All(), func(run *supervisor.Run) bool { return run.Questions().Decide(answer) }) {
		err = jobs.Errorf(jobs.CodeNotFound, "that question is no longer open")
	}
	return none, err
}

// logIn connects a run's link again, with a user who can answer its prompts.
func (r runs) logIn(ctx context.Context, user site.User, ref api.RunRef) (none rpc.None, err error) {
	id, err := r.catalog.RunID(user, ref)
	if run := r.group.Running(id); run != nil {
		err = r.planner.Sites.Pool.Link(run.Computer()).Connect(ctx, user.Login())
	}
	return none, err
}

// agentPort is the Workflow tool's port for one call by a conversation's agent.
type agentPort struct {
	runs  runs
	agent site.User
	// id is that of the run which the call starts.
	id string
}

func (p agentPort) Start(ctx context.Context, req api.Start) (api.Run, error) {
	req.ID = p.id
	return p.runs.start(ctx, p.agent, req)
}

func (p agentPort) Resume(ctx context.Context, req api.Resume) (api.Run, error) {
	return p.runs.resume(ctx, p.agent, req)
}

func (p agentPort) Show(ctx context.Context, ref api.RunRef) (api.Run, error) {
	return p.runs.catalog.Show(ctx, p.agent, ref)
}
