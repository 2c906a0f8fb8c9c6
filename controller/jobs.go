package controller

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

var (
	topTypes   = []api.TaskType{api.Interactive, api.Fork, api.WorkflowParent}
	childTypes = []api.TaskType{api.WorkflowChild, api.SubagentChild, api.NestedWorkflowChild}
)

// session is a run or conversation as the top of its task tree, with the costs
// of all its jobs.
func (c *controller) session(id string) (api.Job, error) {
	var run api.Run
	if live := c.liveRun(id); live != nil {
		run, _, _ = live.Since(math.MaxUint64)
	} else if rec, err := c.store.Run(id); err == nil {
		run = rec.Run
	} else {
		return api.Job{}, err
	}
	status, stats := jobs.Status(run.Status), run.Stats
	if run.Status == api.Paused {
		status = jobs.Failed
	}
	return api.Job{
		ID: id, Label: run.Workflow, Role: api.Work, Attempt: 1, Status: status, Error: run.Error, Run: id, Computer: run.Computer,
		TaskType: run.TaskType, Parent: run.Parent, Model: run.Model, Started: run.Created, Ended: run.Ended,
		Tools: stats.Tools.ByName, ModelRequests: stats.ModelRequests, Tokens: stats.Tokens, Permissions: stats.Permissions,
	}, nil
}

func (c *controller) listJobs(_ context.Context, peer *rpc.Peer, list api.ListJobs) ([]api.Job, error) {
	types := slices.Concat(topTypes, childTypes)
	if list.Type != "" && !slices.Contains(types, list.Type) {
		var names []string
		for _, t := range types {
			names = append(names, string(t))
		}
		return nil, jobs.Errorf(jobs.CodeInvalid, "unknown task type %q: %s", list.Type, config.Suggest(string(list.Type), names))
	}
	var runs []api.RunSummary
	var err error
	if list.Run != "" {
		rec, err := c.storedRun(peer, api.RunRef{Run: list.Run, All: list.All})
		if err != nil {
			return nil, err
		}
		runs, list.Limit = []api.RunSummary{rec.RunSummary}, 0
	} else if runs, err = c.store.Recent(scope(peer, list.All), 0, func(api.RunSummary) bool { return true }); err != nil {
		return nil, err
	}

	children := slices.Contains(childTypes, list.Type) || (list.Type == "" && (list.Children || list.Run != ""))
	found := []api.Job{}
	for _, run := range runs {
		var tree []api.Job
		if list.Type == run.TaskType || (list.Type == "" && list.Run == "") {
			top, err := c.session(run.ID)
			if err != nil {
				return nil, err
			}
			tree = append(tree, top)
		}
		if children {
			view, err := c.view(run.ID)
			if err != nil {
				return nil, err
			}
			tree = append(tree, view.Jobs...)
		}
		found = append(found, slices.DeleteFunc(tree, func(j api.Job) bool { return list.Type != "" && j.TaskType != list.Type })...)
		if list.Limit > 0 && len(found) >= list.Limit {
			return found[:list.Limit], nil
		}
	}
	return found, nil
}

// findJob resolves an id or a unique prefix, with or without "job_".
func (c *controller) findJob(name string) (api.Job, error) {
	prefix := "job_" + strings.TrimPrefix(name, "job_")
	runs, err := c.store.MatchJobs(prefix)
	if err != nil {
		return api.Job{}, err
	}
	if runs[prefix] == "" {
		for _, run := range c.running() { // a job is stored only once it starts
			for _, job := range run.snapshot().Jobs {
				if strings.HasPrefix(job.ID, prefix) {
					runs[job.ID] = job.Run
				}
			}
		}
	}
	id, err := unique("job", name, slices.Sorted(maps.Keys(runs)), "packetflow jobs list --run RUN")
	if err != nil {
		return api.Job{}, err
	}
	view, err := c.view(runs[id])
	if i := slices.IndexFunc(view.Jobs, func(j api.Job) bool { return j.ID == id }); i >= 0 {
		return view.Jobs[i], nil
	}
	return api.Job{}, jobs.Errorf(jobs.CodeNotFound, "job %s cannot be read: %v", id, err)
}

// findSession is findJob, or else finds the top of a task tree.
func (c *controller) findSession(peer *rpc.Peer, name string) (api.Job, error) {
	job, err := c.findJob(name)
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		if id, runErr := c.runID(peer, api.RunRef{Run: name}); runErr == nil {
			return c.session(id)
		}
	}
	return job, err
}

// offspring are the runs that a conversation launched and its forks, oldest first.
func (c *controller) offspring(conversation string) ([]api.Job, error) {
	runs, err := c.store.Recent("", 0, func(run api.RunSummary) bool { return run.Parent == conversation })
	found := make([]api.Job, len(runs))
	for i := 0; i < len(runs) && err == nil; i++ {
		found[len(runs)-1-i], err = c.session(runs[i].ID)
	}
	return found, err
}

func (c *controller) showJob(_ context.Context, peer *rpc.Peer, name string) (detail api.JobDetail, err error) {
	if detail.Job, err = c.findSession(peer, name); err != nil {
		return detail, err
	}
	view, err := c.view(detail.Run)
	detail.Children = slices.DeleteFunc(view.Jobs, func(j api.Job) bool { return j.Parent != detail.ID })
	if err == nil && detail.ID == view.ID && !isWorkflow(view.RunSummary) {
		var more []api.Job
		more, err = c.offspring(detail.ID)
		detail.Children = append(detail.Children, more...)
	}
	// Neither is stored for a job that never started, and the task expires.
	if rec, err := c.store.Job(detail.ID); err == nil && rec.Result != nil {
		detail.Commands = rec.Result.Commands
	}
	if task, err := c.store.Task(c.transcriptOf(detail.ID)); err == nil {
		detail.Prompt = task.Spec.Prompt
	}
	return detail, err
}

// transcriptOf is the job that holds a job's events: itself, unless it is reused.
func (c *controller) transcriptOf(id string) string {
	if rec, err := c.store.Job(id); err == nil && rec.Origin != "" {
		return rec.Origin
	}
	return id
}

// logs reads from the store, so a slow client holds no job up.
func (c *controller) logs(ctx context.Context, peer *rpc.Peer, req api.Logs, send func([]jobs.Event) error) (api.Job, error) {
	job, err := c.findSession(peer, req.Job)
	if err != nil {
		return job, err
	}
	if job.ID == job.Run {
		return job, jobs.Errorf(jobs.CodeInvalid, "%s has no transcript of its own: `packetflow jobs list --run %[1]s` lists its jobs", job.ID)
	}
	transcript, after, drafted := c.transcriptOf(job.ID), req.After, 0
	sendStored := func() error {
		for {
			page, err := c.store.Events(transcript, after)
			if err != nil || len(page) == 0 {
				return err
			}
			if after = page[len(page)-1].Seq; slices.ContainsFunc(page, func(e jobs.Event) bool { return e.Message != nil }) {
				drafted = 0
			}
			if err := send(page); err != nil {
				return err
			}
		}
	}
	for run := c.liveRun(job.Run); req.Follow && run != nil; {
		tail, ok := run.Tail(job.ID)
		if !ok {
			break
		}
		if err := sendStored(); err != nil {
			return job, err
		}
		if tail.After == after && len(tail.Draft) > drafted {
			if err := send(tail.Draft[drafted:]); err != nil {
				return job, err
			}
			drafted = len(tail.Draft)
		}
		select {
		case <-tail.Appended:
		case <-tail.Done:
			run = nil
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return job, ctx.Err()
		}
	}
	if err := sendStored(); err != nil {
		return job, err
	}
	return c.findJob(job.ID)
}

func (c *controller) stopJob(ctx context.Context, peer *rpc.Peer, name string) (api.Job, error) {
	job, err := c.findSession(peer, name)
	// A short prefix that was meant for a job must not end a whole run.
	if err == nil && job.ID == job.Run {
		err = jobs.Errorf(jobs.CodeInvalid, "%s is not a single job: `packetflow workflows stop %[1]s` ends all of it", job.ID)
	}
	run := c.liveRun(job.Run)
	if err != nil || run == nil {
		return job, err
	}
	done, err := run.StopJob(job.ID)
	if err != nil {
		return job, err
	}
	if run.await(ctx, done, time.Now()); ctx.Err() != nil {
		return job, ctx.Err()
	}
	return c.findJob(job.ID)
}

func (c *controller) answer(_ context.Context, _ *rpc.Peer, answer api.Answer) (none rpc.None, err error) {
	if !slices.ContainsFunc(c.running(), func(run *liveRun) bool { return run.Decide(answer) }) {
		err = jobs.Errorf(jobs.CodeNotFound, "that question is no longer open")
	}
	return none, err
}
