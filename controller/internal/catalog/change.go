package catalog

import (
	"cmp"
	"fmt"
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
}

// Change chooses among what a run's jobs wrote.
func (c Catalog) Change(user site.User, ref api.ChangeRef) (Change, error) {
	id, err := c.RunID(user, ref.RunRef)
	if err != nil {
		return Change{}, err
	}
	run, err := c.Group.State(id)
	if err != nil {
		return Change{}, err
	}
	writers := slices.DeleteFunc(run.Jobs, func(j store.Job) bool { return j.Role != api.Work || j.Result == nil || j.Result.Change == nil })
	if ref.Job == "" && run.Change != nil {
		return describeChange(&run.Run, *run.Change, "", sharedVerdict(*run.Change, writers)), nil
	}
	job, err := chooseJob(&run.Run, writers, ref.Job)
	if err != nil {
		return Change{}, err
	}
	return describeChange(&run.Run, *job.Result.Change, job.ID, job.Verification), nil
}

func describeChange(run *store.Run, change jobs.Change, job string, verdict api.Verification) Change {
	return Change{Change: change, Manifest: run.Manifest, View: api.Change{
		Run: run.ID, Job: job, Verification: cmp.Or(verdict, api.Unverified),
		Branch: change.Branch, Base: change.Base, Commit: change.Commit, Stat: change.Stat,
	}}
}

// sharedVerdict is that of the shared worktree's last job, if nothing was written after it.
func sharedVerdict(shared jobs.Change, writers []store.Job) (verdict api.Verification) {
	for _, job := range writers {
		if job.Result.Change.Commit == shared.Commit {
			verdict = cmp.Or(job.Verification, verdict)
		}
	}
	return verdict
}

// chooseJob picks among a run's write jobs: the one named, else the one that
// passed, else the only one that completed.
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
	var choices strings.Builder
	for _, j := range found[:min(len(found), 16)] {
		state := string(j.Status)
		if j.Verification != "" {
			state += ", check " + string(j.Verification)
		}
		fmt.Fprintf(&choices, "\n  %s  %s (%s)", j.ID, j.Label, state)
	}
	return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "choose one of the write jobs of run %s with --job:%s", run.ID, &choices)
}

func candidates(run *store.Run, writers []store.Job, name string) []store.Job {
	keep := func(match func(store.Job) bool) []store.Job {
		return slices.DeleteFunc(slices.Clone(writers), func(j store.Job) bool { return !match(j) })
	}
	if name != "" {
		return keep(func(j store.Job) bool { return strings.HasPrefix(j.ID, withPrefix(jobPrefix, name)) })
	}
	if passed := keep(func(j store.Job) bool { return j.Current(run.Epoch) && j.Verification == api.Passed }); len(passed) > 0 {
		return passed
	}
	return keep(func(j store.Job) bool { return j.Current(run.Epoch) && j.Status == jobs.Completed })
}
