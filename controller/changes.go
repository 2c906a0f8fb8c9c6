package controller

import (
	"cmp"
	"context"
	"fmt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

// changes serves the calls that show, fetch and remove what runs wrote.
type changes struct {
	sites   *site.Sites
	group   *supervisor.Group
	catalog *catalog.Catalog
}

// find returns the change that a user names, and the site at which it lies.
func (c changes) find(ctx context.Context, user site.User, ref api.ChangeRef) (catalog.Change, *site.Site, error) {
	change, err := c.catalog.Change(ctx, user, ref)
	if err != nil {
		return change, nil, err
	}
	for _, job := range change.Unfinished {
		user.Notice(fmt.Sprintf("the unfinished work of a lost job is not in this: `packetflow workflows diff %s --job %s` shows it",
			change.View.Run, job))
	}
	s, err := c.sites.Revisit(user, &change.Manifest)
	if err == nil && change.Uncommitted {
		change, err = salvage(ctx, s, change)
	}
	return change, s, err
}

// salvage has the computer commit what a job left there.
func salvage(ctx context.Context, s *site.Site, change catalog.Change) (catalog.Change, error) {
	var found *jobs.Change
	err := s.Reach(ctx, 0, func(ctx context.Context) (err error) {
		found, err = s.Link.Salvager().Salvage(ctx, change.View.Run, change.View.Job)
		return err
	})
	switch {
	case err != nil:
		return change, err
	case found == nil:
		return change, jobs.Errorf(jobs.CodeInvalid, "run %s has no change: %s has no worktree on %s, since none was made or it was pruned",
			change.View.Run, cmp.Or(change.View.Job, "it"), s.Computer.Name)
	}
	return change.With(*found), nil
}

// chunks adapts a stream of items to an io.Writer.
type chunks func([]byte) error

func (send chunks) Write(p []byte) (int, error) { return len(p), send(p) }

func (c changes) diff(ctx context.Context, user site.User, ref api.ChangeRef, send func([]byte) error) (api.Change, error) {
	change, s, err := c.find(ctx, user, ref)
	if err != nil {
		return api.Change{}, err
	}
	return change.View, s.Reach(ctx, 0, func(ctx context.Context) error {
		return move.Diff(ctx, s.Link.Host(), change.Manifest.Place.Root, change.Change, chunks(send))
	})
}

func (c changes) apply(ctx context.Context, user site.User, ref api.ChangeRef) (api.Applied, error) {
	change, s, err := c.find(ctx, user, ref)
	if err != nil {
		return api.Applied{}, err
	}
	request := move.ApplyRequest{
		Dir: s.Project, Root: change.Manifest.Place.Root, Run: change.View.Run, Job: change.View.Job, Change: change.Change,
	}
	if followUp := change.Manifest.FollowUp; followUp != nil {
		for _, work := range followUp.Work {
			request.Earlier = append(request.Earlier, move.Earlier{Run: work.Run, Commit: work.Change.Commit})
		}
	}
	var applied move.Applied
	err = s.Between(ctx, func(ctx context.Context, here, there jobs.Host) (err error) {
		applied, err = move.Apply(ctx, here, there, request)
		return err
	})
	for _, notice := range applied.Notices {
		user.Notice(notice)
	}
	return api.Applied{
		Change: change.View, LocalBranch: applied.Branch, Files: append([]string{}, applied.Files...), Conflict: applied.Conflict,
	}, err
}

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
