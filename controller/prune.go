package controller

import (
	"cmp"
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// prune goes through the computer's deputy if there is one, so that it is a transition of that one's runs too.
func (c changes) prune(ctx context.Context, user site.User, req api.PruneRuns) (leftovers []jobs.Leftover, err error) {
	request := jobs.Prune{Remove: req.Remove, Force: req.Force}
	request.Only, req.Computer, err = c.named(user, req)
	if err != nil {
		return nil, err
	}
	s, err := c.sites.For(user, req.Computer)
	if err != nil {
		return nil, err
	}
	err = s.Reach(ctx, 0, func(ctx context.Context) error {
		deputy, err := c.catalog.Deputy(ctx, s)
		if err != nil {
			return err
		}
		remove := s.Link.Host().Prune
		if deputy != nil {
			remove = func(ctx context.Context, request jobs.Prune) ([]jobs.Leftover, error) {
				return c.catalog.Deputies.To(s.Computer).Prune(ctx, handoff.Prune{Prune: request, Computer: s.Computer})
			}
		}
		leftovers, err = c.group.Prune(ctx, s.Computer, request, remove)
		return err
	})
	return append([]jobs.Leftover{}, leftovers...), err
}

// named resolves the runs that a prune is narrowed to, and the one computer that they are on.
func (c changes) named(user site.User, req api.PruneRuns) (ids []string, computer string, _ error) {
	computer = req.Computer
	for _, name := range req.Runs {
		id, err := c.catalog.RunID(user, api.RunRef{Run: name})
		if err != nil {
			return nil, "", err
		}
		rec, err := c.group.Record(id)
		if err != nil {
			return nil, "", err
		}
		computer = cmp.Or(computer, rec.Computer)
		if rec.Computer != computer {
			return nil, "", jobs.Errorf(jobs.CodeInvalid,
				"run %s is on %s, and not on %s: prune one computer at a time", id, rec.Computer, computer)
		}
		ids = append(ids, id)
	}
	return ids, computer, nil
}
