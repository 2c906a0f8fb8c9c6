package catalog

import (
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/fetch"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Outputs are the jobs whose outputs a fetch takes.
type Outputs struct {
	Jobs []fetch.Job
	// Running says that more may come.
	Running bool
	// Unmoved are the lost jobs among them, whose worktrees may still hold their outputs.
	Unmoved []string
	// Earlier is the latest job that has outputs and is not among them, if there is one.
	Earlier string
}

// OutputsOf takes the last attempts of a run, or else the one job that name fits.
func OutputsOf(run *snapshot.State, name string) (Outputs, error) {
	layout, running := activity.Layout(run.Epoch, run.Jobs), run.Status == api.Running
	if name != "" {
		job, err := jobWithOutputs(run, name)
		if err != nil {
			return Outputs{}, err
		}
		own := activity.LayoutOf(job.ID, run.Jobs)
		if len(own) > 0 && !slices.Contains(layout, own[0]) {
			own[0].Path += "@" + job.ID // an earlier attempt must not replace the files of the last
		}
		layout, running = own, running && !job.Status.Terminal()
	}
	ended := map[string]int{}
	for _, job := range run.Jobs {
		if job.Result != nil && job.Result.Outputs != nil && job.Status != jobs.Lost {
			ended[job.Result.Outputs.Job] = job.Result.Outputs.Count
		}
	}
	outputs, taken := Outputs{Running: running}, map[string]bool{}
	for _, input := range layout {
		count, hasEnded := ended[input.Job]
		outputs.Jobs = append(outputs.Jobs, fetch.Job{Input: input, Ended: hasEnded, Count: count})
		taken[input.Job] = true
	}
	for _, job := range run.Jobs {
		switch left := job.Result != nil && job.Result.Outputs != nil; {
		case left && name == "" && !taken[job.Result.Outputs.Job]:
			outputs.Earlier = job.ID
		case !left && taken[job.ID] && job.Status == jobs.Lost && job.HadWorktree():
			outputs.Unmoved = append(outputs.Unmoved, job.ID)
		}
	}
	return outputs, nil
}

// jobWithOutputs finds a job by its id, or the latest attempt with a label or a fan_out value.
// Of several, it takes the only one that may have outputs.
func jobWithOutputs(run *snapshot.State, name string) (store.Job, error) {
	found := jobsNamed(run, name)
	hasSome := func(j store.Job) bool { return j.Result == nil || j.Result.Outputs != nil }
	if some := filter(found, hasSome); len(some) > 0 {
		found = some
	}
	switch {
	case len(found) == 0:
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid,
			"%.100q names no job of run %s: `packetflow workflows show %[2]s` lists them", name, run.ID)
	case len(found) > 1:
		return store.Job{}, errSeveralJobs(run.ID, name, found)
	}
	return found[0], nil
}
