package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// wrote reports whether a job has ended with a change of its own, or may have
// left one uncommitted: it was lost, or its commit failed.
func wrote(j store.Job) bool {
	return j.Role == api.Work && j.Result != nil && (j.Result.Change != nil || j.HadWorktree())
}

func writers(run *snapshot.State) []store.Job { return filter(run.Jobs, wrote) }

// stands reports whether a job passed its verifier, or completed and had none.
func stands(j store.Job) bool {
	return j.Status == jobs.Completed && j.Verification != api.NotPassed && j.Verification != api.Pending
}

func namesIn(selection api.Selection) []string {
	return slices.DeleteFunc(append([]string{selection.Job}, selection.Jobs...), func(name string) bool { return name == "" })
}

// withIDs gives the jobs in the order of their ids.
func withIDs(run *snapshot.State, ids []string) (found []store.Job) {
	for _, id := range ids {
		if i := slices.IndexFunc(run.Jobs, func(j store.Job) bool { return j.ID == id }); i >= 0 {
			found = append(found, run.Jobs[i])
		}
	}
	return found
}

// choose gives the write jobs that a selection means, and at least one.
func choose(run *snapshot.State, names []string, allPassed bool) (chosen []store.Job, err error) {
	switch {
	case run.Status == api.Running && (allPassed || len(names) == 0):
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"run %s is still running: wait for it with `packetflow workflows attach %[1]s`, or name a job with --job", run.ID)
	case len(writers(run)) == 0 && run.Status != api.Running:
		return nil, jobs.Errorf(jobs.CodeInvalid, "run %s has no change: none of its jobs wrote in a worktree", run.ID)
	case allPassed:
		chosen, err = allThatPassed(run)
	case len(names) == 0:
		return theOnlyOne(run)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		job, err := writerNamed(run, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(chosen, func(j store.Job) bool { return j.ID == job.ID }) {
			chosen = append(chosen, job)
		}
	}
	return chosen, nil
}

func allThatPassed(run *snapshot.State) ([]store.Job, error) {
	passed := filter(latestAttempts(run), func(j store.Job) bool { return wrote(j) && stands(j) })
	if len(passed) == 0 {
		return nil, jobs.Errorf(jobs.CodeInvalid, "no write job of run %s passed. --job takes the work of one that did not:%s",
			run.ID, listJobs(writers(run)))
	}
	return passed, nil
}

// theOnlyOne is the job that passed, else the only one that completed, else the only one that was cut off.
func theOnlyOne(run *snapshot.State) ([]store.Job, error) {
	current := filter(writers(run), func(j store.Job) bool { return j.Current(run.Epoch) })
	// A job that goes on from another has all of that one's work.
	continued := map[string]bool{}
	for _, j := range current {
		continued[j.Continues] = continued[j.Continues] || j.Status == jobs.Completed
	}
	found := filter(current, func(j store.Job) bool { return j.Verification == api.Passed })
	if len(found) == 0 {
		found = filter(current, func(j store.Job) bool { return j.Status == jobs.Completed && !continued[j.ID] })
	}
	if len(found) == 0 {
		found = filter(current, func(j store.Job) bool { return j.Status == jobs.Lost || j.Result.Change == nil })
	}
	if len(found) == 1 {
		return found, nil
	}
	if len(found) == 0 {
		found = writers(run)
	}
	others := ""
	if len(filter(found, stands)) > 1 {
		others = "\nSeveral --job flags give their merge, and --all-passed that of all that passed."
	}
	return nil, jobs.Errorf(jobs.CodeInvalid, "choose one of the write jobs of run %s with --job:%s%s", run.ID, listJobs(found), others)
}

// writerNamed finds a job by its id, or the latest attempt with a label or a fan_out value.
func writerNamed(run *snapshot.State, name string) (store.Job, error) {
	found := filter(latestAttempts(run), func(j store.Job) bool { return j.Role == api.Work && j.Mode.Writes() && labelled(j, name) })
	if len(found) == 0 {
		found = filter(run.Jobs, func(j store.Job) bool {
			return strings.HasPrefix(j.ID, withPrefix(jobPrefix, name)) && (wrote(j) || !j.Status.Terminal())
		})
	}
	switch {
	case len(found) == 0 && len(writers(run)) == 0:
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "run %s has no change yet: none of its write jobs has ended", run.ID)
	case len(found) == 0:
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid,
			"%.100q names no job with a change: choose one of the write jobs of run %s with --job:%s", name, run.ID, listJobs(writers(run)))
	case len(found) > 1:
		return store.Job{}, errSeveralJobs(run.ID, name, found)
	case !wrote(found[0]):
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid,
			"%s (%s) has no change of its own: it is %s", found[0].ID, found[0].Label, withoutChange(found[0]))
	}
	return found[0], nil
}

func withoutChange(j store.Job) string {
	if j.Status.Terminal() && j.Mode == jobs.ModeSharedWrite {
		return "part of the run's, which you get without --job"
	}
	return string(j.Status)
}

// lacking names the write jobs and items that failed for good, apart from those in a change.
func lacking(run *snapshot.State, held []store.Job) string {
	latest := filter(latestAttempts(run), func(j store.Job) bool { return j.Role == api.Work && j.Mode == jobs.ModeWorktree })
	// A script tries again by another call, with the same label or going on from the first.
	settled := map[string]bool{}
	for _, j := range slices.Concat(held, filter(latest, stands)) {
		settled[j.ID], settled[j.Continues] = true, true
		settled[j.Label] = settled[j.Label] || j.Step == ""
	}
	// A script that delivers one job and completes has chosen it, so the others were rivals and no parts.
	// If that job started from others, it may hold even those that did not pass alone.
	chose := run.Delivered != nil && len(run.Delivered.Jobs) == 1 && (run.Status == api.Completed || held[0].Start != nil)
	var labels []string
	for _, j := range latest {
		isRival := chose && j.Step == ""
		if !settled[j.ID] && !settled[j.Label] && !isRival && verdictOnStart(j) == "" {
			labels = append(labels, j.Label)
		}
	}
	for _, step := range run.Steps {
		writes := slices.ContainsFunc(latest, func(j store.Job) bool { return j.Phase == step.Phase && j.Step == step.Name })
		for _, item := range step.Items.Failures {
			if writes && item.Job == "" {
				labels = append(labels, item.Label)
			}
		}
	}
	return someOf(labels)
}

// someOf lists the first few labels.
func someOf(labels []string) string {
	const most = 8
	if len(labels) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(labels[:most], ", "), len(labels)-most)
	}
	return strings.Join(labels, ", ")
}
