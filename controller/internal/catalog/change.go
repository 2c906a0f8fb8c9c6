package catalog

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Change is the change that a Selection names.
type Change struct {
	jobs.Change
	// Manifest is its run's, and says where it lies.
	Manifest manifest.Manifest
	View     api.Change
	// Jobs are those whose changes it is made of. The shared worktree's has none.
	Jobs []store.Job
	// Uncommitted says that no job's result holds the change: the computer has yet to commit it, or to merge Jobs.
	// The embedded Change is empty then, until With fills it in.
	Uncommitted bool
	// Unfinished are the run's other jobs that were lost while they wrote.
	Unfinished []string
	// checks are the jobs that may have tested the change. Those that started at its commit have.
	checks []store.Job
}

// With returns the change as found describes it.
func (c Change) With(found jobs.Change) Change {
	c.Change, c.Uncommitted = found, false
	c.View.Branch, c.View.Base, c.View.Commit, c.View.Stat = found.Branch, found.Base, found.Commit, found.Stat
	c.View.Worktree, c.View.LeftOut, c.View.Weakened = found.Worktree, found.LeftOut, found.Weakened
	c.View = checked(c.View, c.checks)
	return c
}

// Name is what follows the run in the name of the change's branch. It is empty for the shared worktree.
func (c Change) Name() string {
	if len(c.Jobs) > 1 {
		return path.Base(c.Branch)
	}
	return c.View.Job
}

// CurrentState is the run that a user names, as it is now wherever it is driven.
func (c *Catalog) CurrentState(ctx context.Context, user site.User, ref api.RunRef) (snapshot.State, error) {
	id, err := c.CurrentID(ctx, user, ref)
	if err != nil {
		return snapshot.State{}, err
	}
	return c.Group.State(id)
}

// ChangeOf chooses among what a run's jobs wrote.
func ChangeOf(run *snapshot.State, selection api.Selection) (Change, error) {
	names := namesIn(selection)
	byDefault := len(names) == 0 && !selection.AllPassed
	sideBySide := func(j store.Job) bool { return j.Mode == jobs.ModeSharedWrite && j.Current(run.Epoch) && j.Store != "" }
	change := Change{Manifest: run.Manifest, View: api.Change{Run: run.ID}, Uncommitted: true}
	switch ended := run.Status != api.Running; {
	case byDefault && ended && run.Delivered != nil:
		change.checks = checksIn(run)
		change = change.of(withIDs(run, run.Delivered.Jobs)).With(run.Delivered.Change)
		change.View.Incomplete = run.Status != api.Completed
	case byDefault && (run.Change != nil || ended && slices.ContainsFunc(run.Jobs, sideBySide)):
		change.View.Verification = cmp.Or(sharedVerdict(run.Change, writers(run)), api.Unverified)
		change.View.Unfinished = slices.ContainsFunc(run.Jobs, func(j store.Job) bool { return sideBySide(j) && j.Status == jobs.Lost })
		if run.Change != nil {
			change = change.With(*run.Change)
		}
	default:
		chosen, err := choose(run, names, selection.AllPassed)
		if err != nil {
			return Change{}, err
		}
		change = change.of(chosen)
		if len(chosen) > 1 {
			change.checks = checksIn(run)
		} else if own := chosen[0].Result.Change; own != nil {
			change = change.With(*own)
		}
	}
	if len(names) > 0 {
		return change, nil // whoever names jobs knows that there are others
	}
	for _, job := range writers(run) {
		if job.ID != change.View.Job && job.Current(run.Epoch) && job.LostWriting() {
			change.Unfinished = append(change.Unfinished, job.ID)
		}
	}
	if len(change.Jobs) > 0 {
		change.View.Lacks = lacking(run, change.Jobs)
		// Items that never began are no jobs, so nothing else tells of them.
		cutShort := func(s store.Step) bool { return s.Items.Passed+s.Items.Failed < s.Items.Total }
		change.View.Incomplete = change.View.Incomplete || slices.ContainsFunc(run.Steps, cutShort)
	}
	return change, nil
}

// of returns the change as that of one job, or as the merge of several. No
// verifier has passed a merge by passing its parts.
func (c Change) of(parts []store.Job) Change {
	c.Jobs = parts
	c.View.Verification = api.Unverified
	if len(parts) == 1 {
		c.View.Job, c.View.Verification = parts[0].ID, cmp.Or(parts[0].Verification, api.Unverified)
	} else {
		c.View.Merged = len(parts)
	}
	for _, job := range parts {
		c.View.Unfinished = c.View.Unfinished || job.Status != jobs.Completed
		if job.Verification == api.NotPassed {
			c.View.Verification = api.NotPassed
		}
	}
	return c
}

// sharedVerdict is that of the shared worktree's last job, if nothing was written after it.
func sharedVerdict(shared *jobs.Change, writers []store.Job) (verdict api.Verification) {
	for _, job := range writers {
		if own := job.Result.Change; own != nil && shared != nil && own.Commit == shared.Commit {
			verdict = cmp.Or(job.Verification, verdict)
		}
	}
	return verdict
}

// JobStats says what each selected job changed, or else each write job at its latest attempt.
func JobStats(run *snapshot.State, selection api.Selection) ([]api.JobStat, error) {
	listed := filter(latestAttempts(run), wrote)
	if names := namesIn(selection); len(names) > 0 || selection.AllPassed {
		var err error
		listed, err = choose(run, names, selection.AllPassed)
		if err != nil {
			return nil, err
		}
	}
	stats := make([]api.JobStat, len(listed))
	for i, job := range listed {
		own := cmp.Or(job.Result.Change, &jobs.Change{})
		stats[i] = api.JobStat{
			ID: job.ID, Label: job.Label, Attempt: job.Attempt, Status: job.Status, Paused: job.Paused() && run.Status != api.Cancelled,
			Verification: cmp.Or(job.Verification, api.Unverified), Stat: own.Stat, Weakened: own.Weakened,
		}
	}
	return stats, nil
}
