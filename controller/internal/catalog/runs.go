// Package catalog finds runs, jobs and conversations by the names that users give
// them, and shows them as they are now. It changes nothing.
package catalog

import (
	"context"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/controller/internal/view"
	"github.com/packetflow/packetflow/jobs"
)

// The prefixes of ids.
const (
	RunPrefix          = "wf_"
	ConversationPrefix = "cv_"
	jobPrefix          = "job_"
)

// Catalog reads from the supervisor what is running, and the rest from the store.
type Catalog struct {
	Store *store.Store
	Group *supervisor.Group
}

// scope is the project that a listing is narrowed to, or "" for all.
func scope(user site.User, all bool) string {
	if all {
		return ""
	}
	return user.Project()
}

func withPrefix(prefix, name string) string { return prefix + strings.TrimPrefix(name, prefix) }

// RunID resolves an id, a unique prefix with or without "wf_", or "last". A
// conversation is found only with its "cv_".
func (c Catalog) RunID(user site.User, ref api.RunRef) (string, error) {
	if ref.Run == "last" {
		runs, err := c.Store.Recent(scope(user, ref.All), 1, store.Summary.IsWorkflow)
		if err != nil {
			return "", err
		}
		if len(runs) == 0 {
			return "", jobs.Errorf(jobs.CodeNotFound, "this project has no runs yet; --all looks at every project")
		}
		return runs[0].ID, nil
	}
	prefix := ref.Run
	if !strings.HasPrefix(prefix, ConversationPrefix) {
		prefix = withPrefix(RunPrefix, prefix)
	}
	ids, err := c.Store.MatchRuns(prefix)
	if err != nil {
		return "", err
	}
	return unique("run", ref.Run, ids, "packetflow workflows runs --all")
}

func unique(kind, prefix string, ids []string, list string) (string, error) {
	switch {
	case len(ids) == 0 || prefix == "":
		return "", jobs.Errorf(jobs.CodeNotFound, "there is no %s %q: `%s` lists them", kind, prefix, list)
	case len(ids) > 1:
		return "", jobs.Errorf(jobs.CodeInvalid,
			"%q matches several %ss, such as %s: type more of the id", prefix, kind, strings.Join(ids[:2], " and "))
	}
	return ids[0], nil
}

// Run is the run with this id, with all its jobs.
func (c Catalog) Run(id string) (api.Run, error) {
	state, err := c.Group.State(id)
	return view.Run(state), err
}

// Show is the run that a user names.
func (c Catalog) Show(_ context.Context, user site.User, ref api.RunRef) (api.Run, error) {
	id, err := c.RunID(user, ref)
	if err != nil {
		return api.Run{}, err
	}
	return c.Run(id)
}

// Runs lists the runs of workflows, newest first.
func (c Catalog) Runs(_ context.Context, user site.User, list api.ListRuns) ([]api.RunSummary, error) {
	stored, err := c.Store.Recent(scope(user, list.All), list.Limit, store.Summary.IsWorkflow)
	runs := make([]api.RunSummary, len(stored))
	for i, run := range stored {
		runs[i] = view.Summary(run, "")
		if live := c.Group.Running(run.ID); live != nil {
			runs[i] = view.Summary(live.Summary(), live.Holdup().On)
		}
	}
	return runs, err
}

// watchPace gathers a burst of changes into one update. An update costs both
// ends a pass over all jobs, so a run with many is shown less often.
func watchPace(agents int) time.Duration {
	return min(40*time.Millisecond+time.Duration(agents)*200*time.Microsecond, time.Second)
}

// Watch sends a run until it has ended: first whole, and then with only the jobs
// and log lines that are new or changed.
func (c Catalog) Watch(ctx context.Context, user site.User, ref api.RunRef, send func(api.Run) error) error {
	id, err := c.RunID(user, ref)
	if err != nil {
		return err
	}
	for {
		run, _, err := c.Group.Find(id)
		if err != nil {
			return err
		}
		if run != nil {
			return follow(ctx, user, run, send)
		}
		ended, err := c.Run(id)
		if err != nil {
			return err
		}
		if ended.Status != api.Running { // it may just have been resumed
			return send(ended)
		}
	}
}

func follow(ctx context.Context, user site.User, run *supervisor.Run, send func(api.Run) error) error {
	if user.Ask != nil {
		defer run.Questions().Attend()()
	}
	var seen supervisor.Cursor
	for ctx.Err() == nil {
		state, now, changed := run.Since(seen)
		if err := send(view.Run(state)); err != nil || state.Status != api.Running {
			return err
		}
		seen = now
		pace := time.After(watchPace(state.Stats.Agents.Total))
		select {
		case <-changed:
		case <-ctx.Done():
		}
		select {
		case <-pace:
		case <-run.Done():
		}
	}
	return ctx.Err()
}
