package controller

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// survey is the state of a run's root, and of the checkout that it stands for.
type survey struct {
	computer string
	there    jobs.Report
	// here is nil for a local run, in a remote session, and outside git.
	here *jobs.Repo
}

type rootKey struct{ computer, root string }

func (c *controller) survey(ctx context.Context, s *site) (survey, error) {
	found := survey{computer: s.computer.Name}
	var group errgroup.Group
	if !s.computer.IsLocal() && !s.inherited && isRepository(s.project) {
		group.Go(func() error {
			report, _ := c.here(s).inspect(ctx, jobs.Query{Root: s.project}) // only for a warning
			found.here = report.Repo
			return nil
		})
	}
	group.Go(func() (err error) {
		found.there, err = s.inspect(ctx, jobs.Query{Root: s.root})
		c.repositories.put(rootKey{s.computer.Name, s.root}, found.there.Repo != nil && found.there.Root == s.root)
		if jobs.CodeOf(err) == jobs.CodeInvalid {
			return fmt.Errorf("%s: %w", s.computer.Name, err)
		}
		return err
	})
	return found, group.Wait()
}

// note records the commit that an unsynced run works on, and warns if that is
// not what the user has here.
func (s survey) note(rec *store.Run) {
	here, there := s.here, s.there.Repo
	if there != nil {
		rec.Commit = there.Head
	}
	const cure = "use --sync to send this checkout, or --root to name another folder there"
	var warning string
	switch {
	case here == nil || here.Head == "":
		return
	case there == nil:
		warning = fmt.Sprintf("%s on %s is not a git repository, unlike this project: %s", rec.Root, s.computer, cure)
	case here.Head != there.Head && !slices.ContainsFunc(here.Origins, func(id string) bool { return slices.Contains(there.Origins, id) }):
		warning = fmt.Sprintf("%s on %s is an unrelated repository: %s", rec.Root, s.computer, cure)
	case here.Dirty:
		warning = "your uncommitted changes here are not included: " + cure
	case here.Head != there.Head:
		warning = fmt.Sprintf("%s is at commit %.8s and this checkout at %.8s, so local changes are not included: %s", s.computer, there.Head, here.Head, cure)
	default:
		return
	}
	rec.Warnings = append(slices.Clip(rec.Warnings), warning)
}

// prepareNow prepares a run before it is stored. If the computer is a Slurm
// allocation that is still queued, it checks what it can here, and leaves the
// rest to the run.
func (c *controller) prepareNow(ctx context.Context, s *site, def definition, rec *store.Run, survey func() (survey, error)) error {
	if s.computer.Slurm == "" {
		return c.prepare(ctx, s, def, rec, survey)
	}
	if err := c.settleModels(ctx, s, def, rec, false); err != nil {
		return err
	}
	if err := s.checkRootOnLoginHost(ctx); err != nil {
		return err
	}
	if err := s.link.Allocate(ctx, s.login); err != nil {
		return err
	}
	if s.phase() == placement.PhaseUp {
		return c.prepare(ctx, s, def, rec, survey)
	}
	if rec.Synced && !rec.Prepared {
		rec.Warnings = append(rec.Warnings, "this checkout is synced as it is when the allocation starts")
	}
	return nil
}

// checkRootOnLoginHost keeps a mistyped root from waiting its turn in the queue.
func (s *site) checkRootOnLoginHost(ctx context.Context) error {
	if s.root == "" || s.phase() == placement.PhaseUp {
		return nil
	}
	return s.reach(ctx, lookupLimit, func(ctx context.Context) error {
		if _, err := fs.Stat(s.link.Files(ctx, s.root), "."); errors.Is(err, fs.ErrNotExist) {
			return jobs.Errorf(jobs.CodeInvalid, "the root %s does not exist on %s: name another with --root, or use --sync", s.root, s.computer.Name)
		}
		return context.Cause(ctx) // prepare finds any other fault
	})
}

// prepare checks the root and the models, and the first time fixes the folder
// that the run works in.
func (c *controller) prepare(ctx context.Context, s *site, def definition, rec *store.Run, survey func() (survey, error)) error {
	go survey() //nolint:errcheck // it overlaps with the models, and its result is taken below
	if err := c.settleModels(ctx, s, def, rec, true); err != nil {
		return err
	}
	found, err := survey()
	if err != nil || rec.Prepared {
		return err
	}
	rec.Prepared, rec.Root, rec.ProjectRoot = true, found.there.Root, found.there.Root
	inRepository := rec.Synced || found.there.Repo != nil
	if err := checkWorktrees(def, rec, inRepository); err != nil {
		return err
	}
	if !rec.Synced {
		found.note(rec)
		return nil
	}
	return c.between(ctx, s, func(ctx context.Context, here, there jobs.Host) error {
		synced, err := move.Sync(ctx, here, there, move.SyncRequest{Dir: rec.Project, Root: rec.ProjectRoot, Run: rec.ID})
		rec.Root, rec.Commit, rec.Warnings = synced.Root, synced.Commit, append(rec.Warnings, synced.Notices...)
		return err
	})
}

// checkWorktrees refuses a run that is sure to need git where there is none.
func checkWorktrees(def definition, rec *store.Run, inRepository bool) error {
	if rec.SharedByDefault {
		rec.SharedWorktree = inRepository
	}
	if !inRepository && (rec.SharedWorktree || writes(def)) {
		return jobs.Errorf(jobs.CodeInvalid,
			"write jobs work in git worktrees, and %s on %s is not in a git repository: run `git init` there, or use --sync or --root", rec.Root, rec.Computer)
	}
	return nil
}
