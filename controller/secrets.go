package controller

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

// giveSecrets gives a running run the values that the user's shell has for secrets
// which it has lost, whether or not they are those that it began with.
func (r runs) giveSecrets(ctx context.Context, user site.User, id string, names []string) (api.Run, error) {
	values, err := plan.SecretValues(user, names)
	if err != nil {
		return api.Run{}, err
	}
	live := r.group.Running(id)
	if live == nil {
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "run %s has ended just now: give the command again", id)
	}
	m := live.Record().Manifest
	for _, name := range names {
		if !slices.Contains(m.SecretNames(), name) {
			return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "run %s is still running, so it cannot be given the new secret %s", id, name)
		}
	}
	var lacks []string
	switch run := live.(type) {
	case *supervisor.Run:
		lacks = run.Lacks()
		run.AddSecrets(values.Only(lacks))
	case *stub.Stub:
		lacks = run.Lacks()
		run.SendKeys(values.Only(lacks))
		err = r.catalog.Current(ctx, user, id)
	}
	if err != nil {
		return api.Run{}, err
	}
	for _, name := range m.OtherValues(values) {
		if slices.Contains(names, name) && !slices.Contains(lacks, name) {
			return api.Run{}, jobs.Errorf(jobs.CodeInvalid,
				"run %s is still running with another value of %s, which cannot be changed", id, name)
		}
	}
	return r.shown(ctx, id)
}
