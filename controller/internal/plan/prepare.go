package plan

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// needsFiles reports whether the run may have or use files that a prune could remove.
func (d *draft) needsFiles() bool {
	place := d.m.Place
	leavesOutputs := bytes.Contains(d.m.Definition.Data, []byte(jobs.OutVar))
	mayWrite := d.outline.Writes() || d.outline.Steps == nil || leavesOutputs
	return !d.outline.InCheckout && (mayWrite || place.Synced || place.SharedWorktree || d.m.Reuse != "")
}

// prepare makes the run ready for its first job. If the computer is a Slurm
// allocation that is still queued, it checks what it can, and leaves the rest to
// Finish. A run that is handed off cannot wait, and is prepared on the login host.
func (d *draft) prepare(ctx context.Context) error {
	s := d.site
	if s.Computer.Slurm == "" || s.OnLoginHost {
		return d.prepareThere(ctx)
	}
	if err := d.settleModels(ctx, false); err != nil {
		return err
	}
	if err := d.checkRootOnLoginHost(ctx); err != nil {
		return err
	}
	if err := s.Link.Allocate(ctx, s.User.Login()); err != nil {
		return err
	}
	if s.Up() {
		return d.prepareThere(ctx)
	}
	if d.m.Place.Synced && !d.m.Place.Prepared {
		d.m.Warnings = append(d.m.Warnings, "this checkout is synced as it is when the allocation starts")
	}
	return nil
}

// Finish prepares a run that was planned while its allocation was queued.
func (p *Planner) Finish(ctx context.Context, m manifest.Manifest, env config.Env, notice func(string)) (_ manifest.Manifest, err error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	reserved := Claim{ID: m.Run, Reserve: func(placement.Computer) {}}
	d := p.newDraft(ctx, p.Sites.Of(&m, env, notice), reserved, m)
	d.outline, err = p.Kinds.OfRun(&m).Outline(ctx, m.Source(), m.Settings)
	if err == nil {
		d.toolsChecked = true // when the run was planned
		err = d.prepareThere(ctx)
	}
	return d.m, err
}

// checkRootOnLoginHost keeps a mistyped root from waiting its turn in the queue.
func (d *draft) checkRootOnLoginHost(ctx context.Context) error {
	s := d.site
	if s.Root == "" || s.Up() {
		return nil
	}
	return s.Reach(ctx, lookup.Limit, func(ctx context.Context) error {
		if _, err := fs.Stat(s.Link.Files(ctx, s.Root), "."); errors.Is(err, fs.ErrNotExist) {
			return jobs.Errorf(jobs.CodeInvalid,
				"the root %s does not exist on %s: name another with --root, or use --sync", s.Root, s.Computer.Name)
		}
		return context.Cause(ctx) // the survey finds any other fault
	})
}

// prepareThere checks the root and the models, and the first time fixes the
// folder that the run works in.
func (d *draft) prepareThere(ctx context.Context) error {
	d.surveyAhead()
	if err := d.settleModels(ctx, true); err != nil {
		return err
	}
	if d.site.Up() {
		d.reserve() // otherwise it comes after the survey, since only that has the user's login to connect with
	}
	found, err := d.survey()
	if err != nil {
		return err
	}
	if err := d.checkFitness(found); err != nil {
		return err
	}
	if err := d.checkGPUs(ctx); err != nil {
		return err
	}
	d.m.Warnings = slices.Concat(d.m.Warnings, d.shortcomings(found))
	place := &d.m.Place
	if d.resync {
		d.reserve()
		return d.site.Between(ctx, d.syncAgain)
	}
	if place.Prepared {
		return nil
	}
	d.reserve()
	place.Prepared = true
	place.Root, place.ProjectRoot = found.There.Root, found.There.Root
	if err := d.checkWorktrees(place.Synced || found.There.Repo != nil); err != nil {
		return err
	}
	if !place.Synced {
		noteSurvey(&d.m, found)
		return nil
	}
	return d.site.Between(ctx, d.sync)
}

func (d *draft) reserve() {
	if d.m.Place.Reserved {
		d.claim.Reserve(d.m.Place.Computer)
	}
}

// checkWorktrees refuses a run that is sure to need git where there is none.
func (d *draft) checkWorktrees(inRepository bool) error {
	place := &d.m.Place
	if place.SharedByDefault {
		place.SharedWorktree = inRepository
	}
	if !inRepository && (place.SharedWorktree || d.outline.Writes()) {
		return jobs.Errorf(jobs.CodeInvalid,
			"write jobs work in git worktrees, and %s on %s is not in a git repository: run `git init` there, or use --sync or --root",
			place.Root, place.Computer.Name)
	}
	return nil
}

// noteSurvey records the commit that an unsynced run works on, and warns if that
// is not what the user has here.
func noteSurvey(m *manifest.Manifest, found site.Survey) {
	if repo := found.There.Repo; repo != nil {
		m.Place.Commit = repo.Head
	}
	if difference := found.Difference(); difference != "" {
		m.Warnings = append(slices.Clip(m.Warnings), difference)
	}
}

// sync makes a copy of the local checkout the run's root.
func (d *draft) sync(ctx context.Context, here, there jobs.Host) error {
	place := &d.m.Place
	synced, err := move.Sync(ctx, here, there, move.SyncRequest{Dir: place.Project, Root: place.ProjectRoot, Run: d.m.Run})
	place.Root, place.Commit = synced.Root, synced.Commit
	d.m.Warnings = slices.Concat(d.m.Warnings, synced.Notices)
	return err
}
