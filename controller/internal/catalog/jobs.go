package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/view"
	"github.com/packetflow/packetflow/jobs"
)

var (
	topTypes   = []api.TaskType{api.Interactive, api.Fork, api.WorkflowParent}
	childTypes = []api.TaskType{api.WorkflowChild, api.SubagentChild, api.NestedWorkflowChild}
)

// top is a run or a conversation as the top of its task tree.
func (c *Catalog) top(id string) (api.Job, error) {
	rec, err := c.Group.Record(id)
	return view.Top(rec), err
}

// Jobs lists the task tree: runs, conversations and their jobs.
func (c *Catalog) Jobs(ctx context.Context, user site.User, list api.ListJobs) ([]api.Job, error) {
	if err := checkType(list.Type); err != nil {
		return nil, err
	}
	runs, err := c.listed(ctx, user, list)
	if err != nil {
		return nil, err
	}
	found := []api.Job{}
	for _, run := range runs {
		tree, err := c.tree(run, list)
		if err != nil {
			return nil, err
		}
		found = append(found, tree...)
		if list.Run == "" && list.Limit > 0 && len(found) >= list.Limit {
			return found[:list.Limit], nil
		}
	}
	return found, nil
}

func checkType(wanted api.TaskType) error {
	var names []string
	for _, t := range slices.Concat(topTypes, childTypes) {
		names = append(names, string(t))
	}
	if wanted == "" || slices.Contains(names, string(wanted)) {
		return nil
	}
	return jobs.Errorf(jobs.CodeInvalid, "unknown task type %q: %s", wanted, config.Suggest(string(wanted), names))
}

// listed are the runs that a list of jobs covers.
func (c *Catalog) listed(ctx context.Context, user site.User, list api.ListJobs) ([]store.Summary, error) {
	if list.Run == "" {
		return c.Store.Recent(scope(user, list.All), 0, func(store.Summary) bool { return true })
	}
	id, err := c.RunID(user, api.RunRef{Run: list.Run, All: list.All})
	if err != nil {
		return nil, err
	}
	c.Glance(ctx, user, id)
	rec, err := c.Store.Run(id)
	return []store.Summary{rec.Summary}, err
}

// tree is what a list shows of one run.
func (c *Catalog) tree(run store.Summary, list api.ListJobs) (tree []api.Job, _ error) {
	if list.Type == run.TaskType || (list.Type == "" && list.Run == "") {
		top, err := c.top(run.ID)
		if err != nil {
			return nil, err
		}
		tree = append(tree, top)
	}
	if slices.Contains(childTypes, list.Type) || (list.Type == "" && (list.Children || list.Run != "")) {
		whole, err := c.Run(run.ID)
		if err != nil {
			return nil, err
		}
		tree = append(tree, whole.Jobs...)
	}
	return slices.DeleteFunc(tree, func(j api.Job) bool { return list.Type != "" && j.TaskType != list.Type }), nil
}

// Job resolves an id or a unique prefix, with or without "job_". The store then has all that the result shows.
func (c *Catalog) Job(name string) (api.Job, error) {
	prefix := withPrefix(jobPrefix, name)
	runs, err := c.Store.MatchJobs(prefix)
	if err != nil {
		return api.Job{}, err
	}
	if runs[prefix] == "" {
		for _, run := range c.Group.All() { // a job is stored only once it starts
			state, _, _ := run.Since(snapshot.Cursor{})
			for _, job := range state.Jobs {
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
	state, err := c.Group.State(runs[id])
	c.Store.Flush() // a job shows as ended a moment before its last events are committed
	if i := slices.IndexFunc(state.Jobs, func(j store.Job) bool { return j.ID == id }); i >= 0 {
		return view.Run(state).Jobs[i], nil
	}
	return api.Job{}, jobs.Errorf(jobs.CodeNotFound, "job %s cannot be read: %v", id, err)
}

// JobOrTop finds a job, or else the run or conversation of that name, shown as the top of its task tree. The
// result's ID equals its Run only then.
func (c *Catalog) JobOrTop(ctx context.Context, user site.User, name string) (api.Job, error) {
	job, err := c.Job(name)
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		if id, runErr := c.RunID(user, api.RunRef{Run: name}); runErr == nil {
			c.Glance(ctx, user, id)
			return c.top(id)
		}
	}
	if _, handed := c.deputyOf(job.ID); err == nil && handed && !job.Status.Terminal() {
		c.Glance(ctx, user, job.Run)
		return c.Job(job.ID)
	}
	return job, err
}

// Detail is a job with what it was asked, what it ran, and what stands under it.
func (c *Catalog) Detail(ctx context.Context, user site.User, name string) (detail api.JobDetail, err error) {
	detail.Job, err = c.JobOrTop(ctx, user, name)
	if err != nil {
		return detail, err
	}
	// Neither is stored for a job that never started, and the task expires.
	if rec, err := c.Store.Job(detail.ID); err == nil && rec.Result != nil {
		detail.Commands = rec.Result.Commands
	}
	if task, err := c.task(ctx, user, c.transcriptOf(detail.ID)); err == nil {
		detail.Prompt = task.Spec.Prompt
	}
	run, err := c.Run(detail.Run)
	detail.Children = slices.DeleteFunc(run.Jobs, func(j api.Job) bool { return j.Parent != detail.ID })
	if err != nil || detail.ID != run.ID || run.TaskType == api.WorkflowParent {
		return detail, err
	}
	offspring, err := c.offspring(detail.ID)
	detail.Children = append(detail.Children, offspring...)
	return detail, err
}

// offspring are the runs that a conversation launched and its forks, oldest first.
func (c *Catalog) offspring(conversation string) (found []api.Job, _ error) {
	runs, err := c.Store.Recent("", 0, func(run store.Summary) bool { return run.Parent == conversation })
	for _, run := range slices.Backward(runs) {
		top, err := c.top(run.ID)
		if err != nil {
			return nil, err
		}
		found = append(found, top)
	}
	return found, err
}
