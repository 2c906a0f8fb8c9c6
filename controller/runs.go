package controller

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// runs serves the calls that begin, steer and end runs.
type runs struct {
	planner *plan.Planner
	group   *supervisor.Group
	catalog *catalog.Catalog
}

// start begins a new run. Asked again with the same id, it shows that run.
func (r runs) start(ctx context.Context, user site.User, req api.Start) (_ api.Run, err error) {
	id := cmp.Or(req.ID, api.NewRunID())
	if err := checkRunID(id); err != nil {
		return api.Run{}, err
	}
	if started, err := r.shown(ctx, id); jobs.CodeOf(err) != jobs.CodeNotFound {
		return started, err
	}
	var reuse string
	if req.Reuse != "" {
		reuse, err = r.catalog.CurrentID(ctx, user, api.RunRef{Run: req.Reuse})
		if err != nil {
			return api.Run{}, err
		}
	}
	run, err := r.beginNew(ctx, id, reuse, func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		return r.planner.Start(ctx, user, claim, req)
	})
	if err == nil && run.DrivenBy != placement.LocalName {
		r.catalog.DeliverStops(ctx, user, run.Computer)
	}
	return run, err
}

func checkRunID(id string) error {
	if !supervisor.IsRunID(id) {
		return jobs.Errorf(jobs.CodeInvalid, "%q is not a run id", id)
	}
	return nil
}

var errExists = errors.New("the run exists")

// beginNew begins a run and shows it. If a repeat of the same request has begun it meanwhile, that one is shown.
func (r runs) beginNew(ctx context.Context, id, reuse string, planning supervisor.Planning) (api.Run, error) {
	_, err := r.group.Begin(ctx, id, reuse, func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		if claim.Earlier != nil {
			return plan.Plan{}, errExists
		}
		return planning(ctx, claim)
	})
	if err != nil && !errors.Is(err, errExists) && !errors.Is(err, supervisor.ErrRunning) {
		return api.Run{}, err
	}
	return r.shown(ctx, id)
}

// shown is the reply to a call that has set a run going. If that is being handed
// off, it waits for the deputy's word, unless the link is down.
func (r runs) shown(ctx context.Context, id string) (api.Run, error) {
	if s, handed := r.group.Running(id).(*stub.Stub); handed {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		supervisor.Await(ctx, s, s.Delivered(ctx), time.Now())
	}
	return r.catalog.Run(id)
}

// create begins a run in which an agent writes a script.
func (r runs) create(ctx context.Context, user site.User, req api.Create) (api.Run, error) {
	id := api.NewRunID()
	_, err := r.group.Begin(ctx, id, "", func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		return r.planner.Create(ctx, user, claim, req)
	})
	if err != nil {
		return api.Run{}, err
	}
	return r.shown(ctx, id)
}

// workflowID resolves a run for a call that a conversation cannot take, with its copy current if it was handed off.
func (r runs) workflowID(ctx context.Context, user site.User, ref api.RunRef) (string, error) {
	id, err := r.catalog.CurrentID(ctx, user, ref)
	if strings.HasPrefix(id, catalog.ConversationPrefix) {
		return "", kind.ErrNotAWorkflow(id)
	}
	return id, err
}

// resume begins a run that has ended once more. One that is running is only
// shown, or handed off if the request says so.
func (r runs) resume(ctx context.Context, user site.User, req api.Resume) (api.Run, error) {
	id, err := r.workflowID(ctx, user, req.RunRef)
	if err != nil {
		return api.Run{}, err
	}
	_, err = r.group.Begin(ctx, id, "", func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		return r.planner.Resume(ctx, user, claim, req)
	})
	set := func(flag *bool) bool { return flag != nil && *flag }
	switch {
	case err == nil:
	case !errors.Is(err, supervisor.ErrRunning):
		return api.Run{}, err
	case req.Budget != nil || req.MaxCost != nil || req.MaxAgents != 0 || req.Model != "",
		req.Script != "" || req.Name != "" || req.Args != nil || len(req.Inputs) > 0:
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s is still running, so its budget, cap on cost, limit on jobs, model, definition and inputs cannot be changed", id)
	case req.Sync:
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s is still running, so its files cannot be replaced: give the command again when it has ended", id)
	case len(req.Secrets) > 0:
		run, err := r.giveSecrets(ctx, user, id, req.Secrets)
		if err != nil || !set(req.HandOff) && !set(req.SendKey) {
			return run, err
		}
		return r.handOff(ctx, user, api.HandOff{RunRef: api.RunRef{Run: id}, SendKey: req.SendKey})
	case set(req.HandOff) || set(req.SendKey) && r.isHandedOff(id):
		return r.handOff(ctx, user, api.HandOff{RunRef: api.RunRef{Run: id}, SendKey: req.SendKey})
	}
	return r.shown(ctx, id)
}

func (r runs) answer(ctx context.Context, _ site.User, answer api.Answer) (none rpc.None, _ error) {
	decided, err := r.group.Decide(ctx, answer)
	if err == nil && !decided {
		err = jobs.Errorf(jobs.CodeNotFound, "that question is no longer open")
	}
	return none, err
}

// logIn connects a run's link again, with a user who can answer its prompts.
func (r runs) logIn(ctx context.Context, user site.User, ref api.RunRef) (none rpc.None, err error) {
	id, err := r.catalog.RunID(user, ref)
	if run := r.group.Running(id); run != nil {
		err = r.planner.Sites.Pool.Link(run.Record().Manifest.Place.Computer).Connect(ctx, user.Login())
	}
	return none, err
}
