package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func isWorkflow(run api.RunSummary) bool { return run.TaskType == api.WorkflowParent }

// scope is the project that a listing is narrowed to, or "" for all.
func scope(peer *rpc.Peer, all bool) string {
	if all {
		return ""
	}
	return projectOf(peer.Dir)
}

// runID resolves an id, a unique prefix with or without "wf_", or "last". A
// conversation is found only with its "cv_".
func (c *controller) runID(peer *rpc.Peer, ref api.RunRef) (string, error) {
	if ref.Run == "last" {
		runs, err := c.store.Recent(scope(peer, ref.All), 1, isWorkflow)
		if err != nil {
			return "", err
		}
		if len(runs) == 0 {
			return "", jobs.Errorf(jobs.CodeNotFound, "this project has no runs yet; --all looks at every project")
		}
		return runs[0].ID, nil
	}
	prefix := ref.Run
	if !strings.HasPrefix(prefix, conversationPrefix) {
		prefix = "wf_" + strings.TrimPrefix(prefix, "wf_")
	}
	ids, err := c.store.MatchRuns(prefix)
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
		return "", jobs.Errorf(jobs.CodeInvalid, "%q matches several %ss, such as %s: type more of the id", prefix, kind, strings.Join(ids[:2], " and "))
	}
	return ids[0], nil
}

func (c *controller) storedRun(peer *rpc.Peer, ref api.RunRef) (store.Run, error) {
	id, err := c.runID(peer, ref)
	if err != nil {
		return store.Run{}, err
	}
	return c.store.Run(id)
}

// view is a run as it is now, with all its jobs.
func (c *controller) view(id string) (api.Run, error) {
	c.mu.Lock()
	run := c.live[id]
	c.mu.Unlock()
	if run != nil {
		return run.snapshot(), nil
	}
	rec, err := c.store.Run(id)
	if err != nil {
		return api.Run{}, err
	}
	stored, err := c.store.Jobs(id)
	rec.Jobs = make([]api.Job, len(stored))
	for i := range stored {
		rec.Jobs[i] = stored[i].View()
	}
	return rec.Run, err
}

func (c *controller) listRuns(_ context.Context, peer *rpc.Peer, list api.ListRuns) ([]api.RunSummary, error) {
	runs, err := c.store.Recent(scope(peer, list.All), list.Limit, isWorkflow)
	for i := range runs {
		if runs[i].Status != api.Running {
			continue
		}
		if run := c.liveRun(runs[i].ID); run != nil {
			runs[i].WaitingOn = run.Waiting()
		}
	}
	return runs, err
}

func (c *controller) show(_ context.Context, peer *rpc.Peer, ref api.RunRef) (api.Run, error) {
	id, err := c.runID(peer, ref)
	if err != nil {
		return api.Run{}, err
	}
	return c.view(id)
}

// watchPace gathers a burst of changes into one update. An update costs both
// ends a pass over all jobs, so a run with many is shown less often.
func watchPace(agents int) time.Duration {
	return min(40*time.Millisecond+time.Duration(agents)*200*time.Microsecond, time.Second)
}

func (c *controller) watch(ctx context.Context, peer *rpc.Peer, ref api.RunRef, send func(api.Run) error) (none rpc.None, err error) {
	id, err := c.runID(peer, ref)
	if err != nil {
		return none, err
	}
	run := c.liveRun(id)
	if run == nil {
		ended, err := c.view(id)
		if err == nil && ended.Status == api.Running {
			err = errors.New("the run could not be taken up: see the controller's log in " + c.Home)
		}
		if err != nil {
			return none, err
		}
		return none, send(ended)
	}
	if peer.Attended {
		defer run.Attend()()
	}
	for revision := uint64(0); ctx.Err() == nil; {
		update, now, changed := run.Since(revision)
		if err := send(update); err != nil || update.Status != api.Running {
			return none, err
		}
		revision = now
		pace := time.After(watchPace(update.Stats.Agents.Total))
		select {
		case <-changed:
		case <-ctx.Done():
		}
		select {
		case <-pace:
		case <-run.Done():
		}
	}
	return none, ctx.Err()
}

func (c *controller) stop(ctx context.Context, peer *rpc.Peer, req api.Stop) ([]api.Run, error) {
	var ids []string
	if req.Run == "all" {
		for _, run := range c.running() {
			if rec := run.Record(); isWorkflow(rec.RunSummary) {
				ids = append(ids, rec.ID)
			}
		}
		slices.Sort(ids)
	} else {
		id, err := c.runID(peer, req.RunRef)
		if err != nil {
			return nil, err
		}
		ids = []string{id}
	}
	for _, id := range ids {
		if err := c.requestStop(id, req.Abandon); err != nil {
			return nil, err
		}
	}
	began, stopped := time.Now(), []api.Run{}
	for _, id := range ids {
		if run := c.liveRun(id); run != nil {
			run.await(ctx, run.Done(), began)
			stopped = append(stopped, run.snapshot())
			continue
		}
		view, err := c.view(id)
		if err != nil {
			return nil, err
		}
		stopped = append(stopped, view)
	}
	return stopped, ctx.Err()
}

// requestStop cancels a run that is running or paused, and leaves any other.
func (c *controller) requestStop(id string, abandon bool) error {
	if run := c.liveRun(id); run != nil {
		if err := run.Stop(abandon); err != nil {
			run.Log("the stop is under way, but would not survive a restart: " + err.Error())
		}
		return nil
	}
	rec, err := c.store.Run(id)
	if err != nil || rec.Status != api.Paused {
		return err
	}
	rec.Status, rec.StopRequested = api.Cancelled, true
	var b store.Batch
	b.Run(&rec)
	return c.store.Write(&b)()
}

// stopPatience is how long a stop waits for a computer that is out of reach.
const stopPatience = 3 * time.Second

// await waits for done, but only briefly while the run's link is down.
func (r *liveRun) await(ctx context.Context, done <-chan struct{}, began time.Time) {
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-time.After(stopPatience / 10):
		}
		if on := r.Waiting(); time.Since(began) > stopPatience && (on == api.OnLink || on == api.OnLogin || on == api.OnAllocation) {
			return
		}
	}
}

func (c *controller) loginAgain(ctx context.Context, peer *rpc.Peer, ref api.RunRef) (none rpc.None, err error) {
	id, err := c.runID(peer, ref)
	if run := c.liveRun(id); run != nil {
		err = run.link.Connect(ctx, loginOf(peer))
	}
	return none, err
}
