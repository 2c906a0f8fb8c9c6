package catalog

import (
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Followed is the job of an ended run that a follow-up goes on from: the one
// that is named, or else the only one that the user can mean.
func Followed(run *snapshot.State, name string) (store.Job, error) {
	if name != "" {
		return followedByName(run, name)
	}
	talkers := filter(latestAttempts(run), func(j store.Job) bool { return unfitToFollow(j) == "" })
	found := likeliest(talkers)
	if run.Delivered != nil {
		delivered := filter(talkers, func(j store.Job) bool { return slices.Contains(run.Delivered.Jobs, j.ID) })
		if len(delivered) > 0 {
			found = delivered
		}
	}
	switch len(found) {
	case 0:
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid,
			"run %s has no job to continue: no model or coding agent did any of its work", run.ID)
	case 1:
		return found[0], nil
	}
	return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "choose one of the jobs of run %s with --job:%s", run.ID, listJobs(found))
}

func followedByName(run *snapshot.State, name string) (store.Job, error) {
	found := jobsNamed(run, name)
	switch {
	case len(found) == 0:
		return store.Job{}, jobs.Errorf(jobs.CodeNotFound,
			"run %s has no job %.100q: `packetflow jobs list --run %[1]s` lists its jobs", run.ID, name)
	case len(found) > 1:
		return store.Job{}, errSeveralJobs(run.ID, name, found)
	}
	if why := unfitToFollow(found[0]); why != "" {
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "%s cannot be continued, since %s", found[0].ID, why)
	}
	return found[0], nil
}

// unfitToFollow says why a job cannot be followed up on, or is empty.
func unfitToFollow(j store.Job) string {
	switch {
	case j.Role != api.Work:
		return "it only judged another job's work"
	case isCommand(j):
		return "it ran a command, and has no model to tell"
	case j.TaskType == api.SubagentChild:
		return "it only answered another job's question"
	case j.Store == "" && j.Origin == "":
		return "it never started"
	}
	return ""
}

// likeliest narrows jobs to those that hold a run's outcome: its change, or else its last word.
func likeliest(all []store.Job) []store.Job {
	slices.SortStableFunc(all, func(a, b store.Job) int { return a.CallIndex - b.CallIndex })
	writers := filter(all, func(j store.Job) bool { return j.Mode.Writes() })
	passed := filter(writers, func(j store.Job) bool { return j.Verification == api.Passed })
	switch {
	case len(writers) > 0 && writers[len(writers)-1].Mode != jobs.ModeWorktree:
		return lastStep(writers) // the shared worktree holds the work of the others too
	case len(passed) > 0:
		return passed
	case len(writers) > 0:
		return writers
	}
	return lastStep(all)
}

// lastStep is the jobs of the last one's step. In a script it is those of its phase that ran beside it.
func lastStep(all []store.Job) []store.Job {
	if len(all) == 0 {
		return nil
	}
	last := all[len(all)-1]
	return filter(all, func(j store.Job) bool {
		return j.ID == last.ID || j.Phase == last.Phase && j.Step == last.Step && (j.Step != "" || !j.Ended.Before(last.Started))
	})
}
