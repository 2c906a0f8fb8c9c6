package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/site"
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
	found := filter(latestAttempts(run), func(j store.Job) bool { return labelled(j, name) })
	if len(found) == 0 {
		found = filter(run.Jobs, func(j store.Job) bool { return strings.HasPrefix(j.ID, withPrefix(jobPrefix, name)) })
	}
	switch {
	case len(found) == 0:
		return store.Job{}, jobs.Errorf(jobs.CodeNotFound,
			"run %s has no job %.100q: `packetflow jobs list --run %[1]s` lists its jobs", run.ID, name)
	case len(found) > 1:
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid,
			"%.100q fits several jobs of run %s: name one by its id:%s", name, run.ID, listJobs(found))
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

// latestAttempts are the run's jobs since its last resume, less those that a later attempt of their step replaced.
// Each stands where its first attempt was called, so a fan-out is in its own order, as it is in a step's merge.
func latestAttempts(run *snapshot.State) []store.Job {
	current := filter(run.Jobs, func(j store.Job) bool { return j.Current(run.Epoch) })
	slices.SortStableFunc(current, func(a, b store.Job) int { return a.CallIndex - b.CallIndex })
	var latest []store.Job
	at := map[string]int{}
	for _, j := range current {
		i, retried := at[j.Slot()]
		if retried && j.Step != "" {
			latest[i] = j
		} else {
			at[j.Slot()], latest = len(latest), append(latest, j)
		}
	}
	return latest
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

func filter(all []store.Job, keep func(store.Job) bool) []store.Job {
	return slices.DeleteFunc(slices.Clone(all), func(j store.Job) bool { return !keep(j) })
}

// listJobs gives a line to each of the first jobs, for the user to choose from.
func listJobs(all []store.Job) string {
	retried := slices.ContainsFunc(all, func(j store.Job) bool { return j.Attempt > 1 })
	var choices strings.Builder
	for _, j := range all[:min(len(all), 16)] {
		state := string(j.Status)
		if retried {
			state = fmt.Sprintf("attempt %d, %s", j.Attempt, state)
		}
		if j.Verification != "" {
			state += ", check " + string(j.Verification)
		}
		fmt.Fprintf(&choices, "\n  %s  %s (%s)%s", j.ID, j.Label, state, changeSize(j))
	}
	if len(all) > 16 {
		fmt.Fprintf(&choices, "\n  and %d more, which `packetflow jobs list --run %s` lists", len(all)-16, all[0].Run)
	}
	return choices.String()
}

// changeSize is the last line of a job's diffstat, to follow its name. It is empty for a job with no change of its own.
func changeSize(j store.Job) string {
	if j.Result == nil || j.Result.Change == nil {
		return ""
	}
	stat := strings.TrimSpace(j.Result.Change.Stat)
	return ": " + cmp.Or(strings.TrimSpace(stat[strings.LastIndexByte(stat, '\n')+1:]), "no change")
}

// FetchTranscript brings an ended job's task and events into this store, if a deputy has them.
func (c *Catalog) FetchTranscript(ctx context.Context, user site.User, job string) error {
	r := reader{store: c.Store, job: c.transcriptOf(job), send: func([]jobs.Event) error { return nil }}
	run, handed := c.deputyOf(r.job)
	if !handed {
		return nil
	}
	s, err := c.Sites.Revisit(user, &run.Manifest)
	if err != nil {
		return err
	}
	var b store.Batch
	err = s.Reach(ctx, 0, func(ctx context.Context) error {
		task, err := c.Deputies.To(s.Computer).Task(ctx, r.job)
		if err == nil && task.Spec.ID == r.job {
			b.Task(&task)
		}
		return err
	})
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		return nil // it has expired there
	}
	if err == nil {
		err = c.fetchRest(ctx, user, &r, run, false)
	}
	if err != nil {
		return err
	}
	return c.Store.Write(&b).Wait(ctx)
}
