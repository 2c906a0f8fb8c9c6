package catalog

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// deputyOf returns the run of a job, if a deputy drives that.
func (c *Catalog) deputyOf(job string) (run store.Run, handed bool) {
	rec, err := c.Store.Job(job)
	id := rec.Run
	if err != nil {
		queued, _ := c.Job(job) // it is not stored before it starts
		id = queued.Run
	}
	run, err = c.Group.Record(id)
	return run, err == nil && run.Handover != nil
}

// task is what a job was asked. That of a handed-off run is fetched once, if its deputy answers soon.
func (c *Catalog) task(ctx context.Context, user site.User, job string) (store.Task, error) {
	task, err := c.Store.Task(job)
	if err == nil {
		return task, nil
	}
	run, handed := c.deputyOf(job)
	if !handed {
		return task, err
	}
	computer := run.Manifest.Place.Computer
	err = c.briefly(ctx, user, computer, func(ctx context.Context) (err error) {
		task, err = c.Deputies.To(computer).Task(ctx, job)
		return err
	})
	if err == nil && task.Spec.ID == job {
		var b store.Batch
		b.Task(&task)
		c.Store.Write(&b)
	}
	return task, err
}

// fetchRest sends the events of a handed-off job that the laptop has not stored
// yet. It stores them too, so that they can be read again with the link down.
func (c *Catalog) fetchRest(ctx context.Context, user site.User, r *reader, run store.Run, follow bool) error {
	last, err := c.Store.LastEvent(r.job)
	if err != nil {
		return err
	}
	if rec, err := c.Store.Job(r.job); err == nil && rec.Status.Terminal() && last >= rec.Events {
		return nil
	}
	s, err := c.Sites.Revisit(user, &run.Manifest)
	if err != nil {
		return err
	}
	var keeper printed.Keeper
	var stale []uint64
	bound := func(e jobs.Event) {
		dropped, _ := keeper.Add(e)
		stale = append(stale, dropped...)
	}
	if err := c.Store.EachEvent(r.job, bound); err != nil {
		return err
	}
	keep := func(events []jobs.Event) error {
		var b store.Batch
		var unsent []jobs.Event
		for _, e := range events {
			if e.Seq != 0 { // a draft is only shown
				b.Event(r.job, e)
				bound(e)
			}
			if e.Seq == 0 || e.Seq > r.after {
				unsent = append(unsent, e)
			}
		}
		b.DropEvents(r.job, stale)
		stale = nil
		c.Store.Write(&b).Hurry()
		if len(unsent) == 0 {
			return nil
		}
		return r.send(unsent)
	}
	return s.Reach(ctx, 0, func(ctx context.Context) error {
		// The first refresh waits for a run that is still being sent, and the second brings the job's end.
		if err := c.Group.Refresh(ctx, run.ID, recent, user.Env); err != nil {
			return err
		}
		_, err := c.Deputies.To(s.Computer).Transcript(ctx, api.Logs{Job: r.job, After: last, Follow: follow}, keep)
		if err != nil || !follow {
			return err
		}
		return c.Group.Refresh(ctx, run.ID, 0, user.Env)
	})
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
