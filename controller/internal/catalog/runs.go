// Package catalog finds runs, jobs and conversations by the names that users give
// them, and shows them as they are now. It changes nothing but the laptop's copies
// of runs that were handed off.
package catalog

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/memo"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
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
	// Sites and Deputies reach the computers that drive handed-off runs.
	Sites    *site.Sites
	Deputies *handoff.Lines

	// unanswered has the time at which each computer last failed to answer a Glance in time.
	unanswered memo.Map[string, time.Time]
	// swept has the time at which each computer was last told of the runs that were abandoned.
	swept memo.Map[string, time.Time]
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
func (c *Catalog) RunID(user site.User, ref api.RunRef) (string, error) {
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
	id, err := unique("run", ref.Run, ids, "packetflow workflows runs --all")
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		err = jobs.Errorf(jobs.CodeNotFound, "%v; add --computer NAME for those that another laptop handed off", err)
	}
	return id, err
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
func (c *Catalog) Run(id string) (api.Run, error) {
	state, err := c.Group.State(id)
	return view.Run(state), err
}

// Show is the run that a user names.
func (c *Catalog) Show(ctx context.Context, user site.User, ref api.RunRef) (api.Run, error) {
	id, err := c.RunID(user, ref)
	if err != nil {
		return api.Run{}, err
	}
	stale := !ref.LastSeen && c.Glance(ctx, user, id)
	state, err := c.Group.State(id)
	state.Stale = state.Stale || (stale && state.Status != api.Running)
	return view.Run(state), err
}

// Runs lists the runs of workflows, newest first.
func (c *Catalog) Runs(ctx context.Context, user site.User, list api.ListRuns) ([]api.RunSummary, error) {
	stored, err := c.stored(ctx, user, list)
	if err != nil {
		return nil, err
	}
	var glancing sync.WaitGroup
	runs := make([]api.RunSummary, len(stored))
	for i, run := range stored {
		runs[i] = view.Summary(run, "", false)
		if run.Status == api.Running {
			glancing.Go(func() {
				if !list.LastSeen {
					c.Glance(ctx, user, run.ID)
				}
				runs[i] = c.summary(run)
			})
		}
	}
	glancing.Wait()
	return runs, nil
}

// summary is a run that was stored as running, as it is now.
func (c *Catalog) summary(run store.Summary) api.RunSummary {
	if live := c.Group.Running(run.ID); live != nil {
		stub, handed := live.(*stub.Stub)
		return view.Summary(live.Record().Summary, live.Holdup().On, handed && stub.Stale())
	}
	if rec, err := c.Store.Run(run.ID); err == nil {
		run = rec.Summary
	}
	return view.Summary(run, "", false)
}

// stored are the runs that a list covers.
func (c *Catalog) stored(ctx context.Context, user site.User, list api.ListRuns) ([]store.Summary, error) {
	project := scope(user, list.All)
	if list.Computer == "" {
		return c.Store.Recent(project, list.Limit, store.Summary.IsWorkflow)
	}
	user.Computer = "" // looking at another computer moves no work there
	s, err := c.Sites.For(user, list.Computer)
	if err != nil {
		return nil, err
	}
	var listing *handoff.Listing
	err = s.Reach(ctx, site.InspectLimit, func(ctx context.Context) (err error) {
		listing, err = c.Deputy(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.Store.Recent("", list.Limit, func(run store.Summary) bool {
		drivenThere := listing != nil && run.Handover != nil && run.Handover.Deputy == listing.ID
		return drivenThere || (run.IsWorkflow() && run.Computer == s.Computer.Name && (project == "" || run.Project == project))
	})
}

// Watch sends a run until it has ended: first whole, and then with only the jobs
// and log lines that are new or changed.
func (c *Catalog) Watch(ctx context.Context, user site.User, ref api.RunRef, send func(rpc.Update) error) (none rpc.None, _ error) {
	id, err := c.RunID(user, ref)
	if err != nil {
		return none, err
	}
	if c.Group.Running(id) == nil {
		c.Glance(ctx, user, id) // another laptop may have resumed it
	}
	return none, c.Group.Watch(ctx, id, snapshot.Cursor{}, user.Ask != nil, func(state snapshot.State, _ snapshot.Cursor) error {
		update := rpc.Update{Run: view.Run(state), Whole: state.Whole}
		if !update.Whole {
			update.Inputs, update.Args = nil, nil // they may be large, and the client has them
		}
		return send(update)
	})
}
