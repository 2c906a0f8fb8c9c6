package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Change is the change that a ChangeRef names.
type Change struct {
	jobs.Change
	// Manifest is its run's, and says where it lies.
	Manifest manifest.Manifest
	View     api.Change
	// Uncommitted says that no result holds the change. It is empty then, until
	// With is given what the computer has.
	Uncommitted bool
	// Unfinished are the run's other jobs that were lost while they wrote.
	Unfinished []string
}

// With returns the change as found describes it.
func (c Change) With(found jobs.Change) Change {
	c.Change, c.Uncommitted = found, false
	c.View.Branch, c.View.Base, c.View.Commit, c.View.Stat = found.Branch, found.Base, found.Commit, found.Stat
	c.View.Worktree, c.View.LeftOut, c.View.Weakened = found.Worktree, found.LeftOut, found.Weakened
	return c
}

// Change chooses among what a run's jobs wrote.
func (c *Catalog) Change(ctx context.Context, user site.User, ref api.ChangeRef) (Change, error) {
	id, err := c.CurrentID(ctx, user, ref.RunRef)
	if err != nil {
		return Change{}, err
	}
	run, err := c.Group.State(id)
	if err != nil {
		return Change{}, err
	}
	writers := slices.DeleteFunc(slices.Clone(run.Jobs), func(j store.Job) bool { return j.Role != api.Work || !wrote(j) })
	sideBySide := func(j store.Job) bool { return j.Mode == jobs.ModeSharedWrite && j.Current(run.Epoch) && j.Store != "" }
	change := Change{Manifest: run.Manifest, View: api.Change{Run: run.ID}, Uncommitted: true}
	var found *jobs.Change
	if ref.Job == "" && (run.Change != nil || run.Status != api.Running && slices.ContainsFunc(run.Jobs, sideBySide)) {
		found = run.Change
		change.View.Verification = sharedVerdict(found, writers)
		change.View.Unfinished = slices.ContainsFunc(run.Jobs, func(j store.Job) bool { return sideBySide(j) && j.Status == jobs.Lost })
	} else {
		job, err := chooseJob(&run.Run, writers, ref.Job)
		if err != nil {
			return Change{}, err
		}
		found = job.Result.Change
		change.View.Job, change.View.Verification, change.View.Unfinished = job.ID, job.Verification, job.Status != jobs.Completed
	}
	change.View.Verification = cmp.Or(change.View.Verification, api.Unverified)
	for _, job := range writers {
		if ref.Job == "" && job.ID != change.View.Job && job.Current(run.Epoch) && job.LostWriting() {
			change.Unfinished = append(change.Unfinished, job.ID)
		}
	}
	if found == nil {
		return change, nil
	}
	return change.With(*found), nil
}

// wrote reports whether a job has ended with a change of its own, or may have
// left one uncommitted: it was lost, or its commit failed.
func wrote(j store.Job) bool {
	return j.Result != nil && (j.Result.Change != nil || j.HadWorktree())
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

// chooseJob picks among a run's write jobs: the one named, else the one that
// passed, else the only one that completed, else the only one that was cut off.
func chooseJob(run *store.Run, writers []store.Job, name string) (store.Job, error) {
	found := candidates(run, writers, name)
	switch {
	case len(found) == 1 && (name != "" || run.Status != api.Running):
		return found[0], nil
	case run.Status == api.Running && name == "":
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s is still running: wait for it with `packetflow workflows attach %[1]s`, or name a job with --job", run.ID)
	case len(writers) == 0:
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "run %s has no change: none of its jobs wrote in a worktree", run.ID)
	case len(found) == 0:
		found = writers
	}
	return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "choose one of the write jobs of run %s with --job:%s", run.ID, listJobs(found))
}

func candidates(run *store.Run, writers []store.Job, name string) []store.Job {
	keep := func(match func(store.Job) bool) []store.Job {
		return slices.DeleteFunc(slices.Clone(writers), func(j store.Job) bool { return !match(j) })
	}
	if name != "" {
		return keep(func(j store.Job) bool { return strings.HasPrefix(j.ID, withPrefix(jobPrefix, name)) })
	}
	// A job that goes on from another has all of that one's work.
	continued := map[string]bool{}
	for _, j := range writers {
		continued[j.Continues] = continued[j.Continues] || j.Current(run.Epoch) && j.Status == jobs.Completed
	}
	if passed := keep(func(j store.Job) bool { return j.Current(run.Epoch) && j.Verification == api.Passed }); len(passed) > 0 {
		return passed
	}
	completed := keep(func(j store.Job) bool { return j.Current(run.Epoch) && j.Status == jobs.Completed && !continued[j.ID] })
	if len(completed) > 0 {
		return completed
	}
	return keep(func(j store.Job) bool {
		return j.Current(run.Epoch) && (j.Status == jobs.Lost || j.Result.Change == nil)
	})
}
