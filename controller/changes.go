package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

// changes serves the calls that show, apply, fetch and remove what runs wrote. Fetching and removing are in
// fetch.go and prune.go.
type changes struct {
	sites   *site.Sites
	group   *supervisor.Group
	catalog *catalog.Catalog
}

// find returns the change that a user names, and the site at which it lies.
func (c changes) find(ctx context.Context, user site.User, selection api.Selection) (catalog.Change, *site.Site, error) {
	run, err := c.catalog.CurrentState(ctx, user, selection.RunRef)
	if err != nil {
		return catalog.Change{}, nil, err
	}
	return c.findIn(ctx, user, &run, selection)
}

func (c changes) findIn(
	ctx context.Context, user site.User, run *snapshot.State, selection api.Selection,
) (catalog.Change, *site.Site, error) {
	change, err := catalog.ChangeOf(run, selection)
	if err != nil {
		return change, nil, err
	}
	for _, job := range change.Unfinished {
		user.Notice(fmt.Sprintf("the unfinished work of a lost job is not in this: `packetflow workflows diff %s --job %s` shows it",
			change.View.Run, job))
	}
	s, err := c.sites.Revisit(user, &change.Manifest)
	if err != nil || !change.Uncommitted {
		return change, s, err
	}
	var found jobs.Change
	err = s.Reach(ctx, 0, func(ctx context.Context) (err error) {
		if len(change.Jobs) > 1 {
			found, err = combine(ctx, s, change)
		} else {
			found, err = salvage(ctx, s, change.View.Run, change.View.Job)
		}
		return err
	})
	return change.With(found), s, err
}

// salvage has the computer commit what a job left there.
func salvage(ctx context.Context, s *site.Site, run, job string) (jobs.Change, error) {
	found, err := s.Link.Salvager().Salvage(ctx, run, job)
	switch {
	case err != nil:
		return jobs.Change{}, err
	case found == nil:
		return jobs.Change{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s has no change: %s has no worktree on %s, since none was made or it was pruned", run, cmp.Or(job, "it"), s.Computer.Name)
	}
	return *found, nil
}

// combine has the computer merge the work of a change's jobs, unless any of it conflicts.
func combine(ctx context.Context, s *site.Site, change catalog.Change) (jobs.Change, error) {
	request := jobs.Combine{Root: change.Manifest.Place.Root, Run: change.View.Run}
	labels := map[string]string{}
	for _, job := range change.Jobs {
		own := job.Result.Change
		if own == nil {
			salvaged, err := salvage(ctx, s, request.Run, job.ID)
			if err != nil {
				return jobs.Change{}, err
			}
			own = &salvaged
		}
		request.Pieces = append(request.Pieces, jobs.PieceOf(job.ID, *own))
		labels[job.ID] = job.Label
	}
	combined, err := s.Link.Combiner().Combine(ctx, request)
	if err == nil && len(combined.Conflicts) > 0 {
		conflict := jobs.ConflictError(combined.Conflicts, func(job string) string { return fmt.Sprintf("%q (%s)", labels[job], job) })
		err = fmt.Errorf("%w. Choose with --job some that do not, or apply them one at a time with --conflicts", conflict)
	}
	return combined.Change, err
}

// chunks adapts a stream of items to an io.Writer.
type chunks func([]byte) error

func (send chunks) Write(p []byte) (int, error) { return len(p), send(p) }

func (c changes) diff(ctx context.Context, user site.User, selection api.Selection, send func([]byte) error) (api.Change, error) {
	change, s, err := c.find(ctx, user, selection)
	if err != nil {
		return api.Change{}, err
	}
	return change.View, s.Reach(ctx, 0, func(ctx context.Context) error {
		return move.Diff(ctx, s.Link.Host(), change.Manifest.Place.Root, change.Change, chunks(send))
	})
}

// stat lists the jobs even if they make no one change, since it is how a user chooses among them.
func (c changes) stat(ctx context.Context, user site.User, selection api.Selection) (api.DiffStat, error) {
	run, err := c.catalog.CurrentState(ctx, user, selection.RunRef)
	if err != nil {
		return api.DiffStat{}, err
	}
	stat := api.DiffStat{Run: run.ID}
	stat.Jobs, err = catalog.JobStats(&run, selection)
	if err != nil {
		return api.DiffStat{}, err
	}
	change, _, err := c.findIn(ctx, user, &run, selection)
	switch {
	case err == nil:
		stat.Change = &change.View
	case len(stat.Jobs) == 0 || ctx.Err() != nil:
		return api.DiffStat{}, err
	case change.View.Run != "": // jobs were chosen, and the computer made no change of them
		stat.Obstacle = err.Error()
	}
	return stat, nil
}

func (c changes) apply(ctx context.Context, user site.User, req api.Apply) (api.Applied, error) {
	branch, err := branchFor(ctx, user, req)
	if err != nil {
		return api.Applied{}, err
	}
	change, s, err := c.find(ctx, user, req.Selection)
	if err != nil {
		return api.Applied{}, err
	}
	request := move.ApplyRequest{
		Dir: s.Project, Root: change.Manifest.Place.Root, Run: change.View.Run, Job: change.Name(), Change: change.Change,
		Markers: req.Conflicts,
	}
	if followUp := change.Manifest.FollowUp; followUp != nil {
		for _, work := range followUp.Work {
			request.Earlier = append(request.Earlier, move.Earlier{Run: work.Run, Commit: work.Change.Commit})
		}
	}
	message := func(files []string) string { return cmp.Or(req.Message, change.Message(files)) }
	var applied move.Applied
	err = s.Between(ctx, func(ctx context.Context, here, there jobs.Host) (err error) {
		if branch != nil {
			applied, err = branch.Commit(ctx, here, there, request, message)
		} else {
			applied, err = move.Apply(ctx, here, there, request)
		}
		return err
	})
	for _, notice := range applied.Notices {
		user.Notice(notice)
	}
	return api.Applied{
		Change: change.View, LocalBranch: applied.Branch, LocalCommit: applied.Commit, Files: append([]string{}, applied.Files...),
		Conflict: applied.Conflict || len(applied.Marked) > 0, Marked: applied.Marked, Markable: applied.Markable,
	}, err
}

// maxMessage bounds the message that a user gives a commit.
const maxMessage = 64 << 10

// branchFor checks what a request asks of a branch, before the computer is asked anything. It is nil if none is wanted.
func branchFor(ctx context.Context, user site.User, req api.Apply) (*move.Branch, error) {
	switch {
	case req.Branch == "" && req.Message != "":
		return nil, jobs.Errorf(jobs.CodeInvalid, "--message is for the commit that --branch makes: add --branch NAME")
	case req.Branch == "":
		return nil, nil
	case req.Conflicts:
		return nil, jobs.Errorf(jobs.CodeInvalid, "--conflicts writes into your files, and --branch leaves them alone: give one of the two")
	case req.Message != "" && strings.TrimSpace(req.Message) == "", strings.ContainsRune(req.Message, 0), len(req.Message) > maxMessage:
		return nil, jobs.Errorf(jobs.CodeInvalid, "the commit's message must be text that is not blank, of %d KiB at most", maxMessage>>10)
	}
	return move.NewBranch(ctx, user.Project(), user.Env, req.Branch, cmp.Or(req.ID, rand.Text()))
}
