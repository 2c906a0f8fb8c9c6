package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

// isHandedOff reports whether a run is running, and driven by a deputy.
func (r runs) isHandedOff(id string) bool {
	_, handed := r.group.Running(id).(*stub.Stub)
	return handed
}

// handOff has a running run's computer drive it from now on. One that it drives
// already is sent the keys that it lacks, if the user says so.
func (r runs) handOff(ctx context.Context, user site.User, req api.HandOff) (api.Run, error) {
	id, err := r.workflowID(ctx, user, req.RunRef)
	if err != nil {
		return api.Run{}, err
	}
	for {
		live, rec, err := r.group.Find(id)
		switch live := live.(type) {
		case *supervisor.Run:
			err = r.detach(ctx, user, live, req.SendKey)
		case *stub.Stub:
			err = r.sendKeys(ctx, user, live, req.SendKey)
		case nil:
			err = cmp.Or(err, errNotRunning(rec))
		}
		if err == nil {
			return r.shown(ctx, id)
		}
		if !errors.Is(err, supervisor.ErrMovedOn) || ctx.Err() != nil {
			return api.Run{}, err
		}
	}
}

// errNotRunning is nil for a run that its deputy has seen to the end, so that asking twice does no harm.
func errNotRunning(rec store.Run) error {
	switch {
	case rec.Handover != nil && rec.Status == api.Completed:
		return nil
	case !rec.Pruned && (rec.Status == api.Failed || rec.Status == api.Paused):
		return jobs.Errorf(jobs.CodeInvalid,
			"run %s is %s: `packetflow workflows resume %[1]s --hand-off` goes on with it there", rec.ID, rec.Status)
	}
	return jobs.Errorf(jobs.CodeInvalid, "run %s is %s, so there is nothing to hand off", rec.ID, rec.Status)
}

func (r runs) detach(ctx context.Context, user site.User, run *supervisor.Run, sendKey *bool) error {
	m := run.Record().Manifest
	// The run's own keys and secrets go before this shell's, which may be for other addresses.
	// The proxy is the shell's, since it serves only the login to the computer: the deputy has its own.
	borrowed := r.planner.Borrow(&m, user.Env).WithRoute(user.Env.Only(route.Variables()))
	user.Env = slices.Concat(borrowed, run.Env().Only(m.Settings.Shell.Keys), run.Env().Only(m.SecretNames()))
	if err := r.planner.CheckHandOff(ctx, user, m, sendKey); err != nil {
		return err
	}
	_, err := r.group.HandOff(ctx, run, func(ctx context.Context, m manifest.Manifest) (plan.Plan, error) {
		return r.planner.HandOff(ctx, user, m, sendKey)
	})
	return err
}

// sendKeys fails unless the deputy ends up with all that the run needs, since the
// user would otherwise be told that the laptop can leave.
func (r runs) sendKeys(ctx context.Context, user site.User, s *stub.Stub, sendKey *bool) error {
	rec, lacks := s.Record(), s.Lacks()
	if len(lacks) == 0 || rec.Handover == nil {
		return nil
	}
	// A key that this laptop has not sent before goes only by a flag, and never by a setting.
	unsent := slices.ContainsFunc(lacks, func(name string) bool { return !slices.Contains(rec.Handover.Keys, name) })
	if unsent && (sendKey == nil || !*sendKey) {
		return jobs.Errorf(jobs.CodeNoKey,
			"%s drives run %s, but cannot finish it without %s: `packetflow workflows hand-off %[2]s --send-key` sends it",
			rec.Computer, rec.ID, strings.Join(lacks, " and "))
	}
	keys, err := r.planner.KeysToSend(user, &rec.Manifest, lacks)
	if err != nil {
		return err
	}
	s.SendKeys(keys)
	return r.catalog.Current(ctx, user, rec.ID)
}
