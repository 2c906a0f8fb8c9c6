package catalog

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

// transcriptOf is the job that holds a job's events: itself, unless it is reused.
func (c *Catalog) transcriptOf(id string) string {
	if rec, err := c.Store.Job(id); err == nil && rec.Origin != "" {
		return rec.Origin
	}
	return id
}

// Transcript sends a job's events, and returns the job as it is then. It reads
// from the store, so a slow client holds no job up.
func (c *Catalog) Transcript(ctx context.Context, user site.User, req api.Logs, send func([]jobs.Event) error) (api.Job, error) {
	job, err := c.JobOrTop(ctx, user, req.Job)
	if err != nil {
		return job, err
	}
	if job.ID == job.Run {
		return job, jobs.Errorf(jobs.CodeInvalid,
			"%s has no transcript of its own: `packetflow jobs list --run %[1]s` lists its jobs", job.ID)
	}
	r := reader{store: c.Store, job: c.transcriptOf(job.ID), after: req.After, send: send}
	for req.Follow && !job.Status.Terminal() {
		run, drivenHere := c.Group.Running(job.Run).(*supervisor.Run)
		if !drivenHere {
			break
		}
		if err := r.follow(ctx, run, job.ID); err != nil {
			return job, err
		}
		job, err = c.Job(job.ID)
		if err != nil {
			return job, err
		}
		if !job.Status.Terminal() {
			select {
			case <-run.Done(): // it is being handed off
			case <-ctx.Done():
				return job, context.Cause(ctx)
			}
		}
	}
	if err := r.sendStored(); err != nil {
		return job, err
	}
	if run, handed := c.deputyOf(r.job); handed {
		if err := c.fetchRest(ctx, user, &r, run, req.Follow); err != nil {
			return job, err
		}
	}
	return c.Job(job.ID)
}

// reader is one client's place in a transcript.
type reader struct {
	store *store.Store
	job   string
	send  func([]jobs.Event) error
	// after is the last event sent, and drafted how much of the reply that is being written.
	after   uint64
	drafted int
}

func (r *reader) sendStored() error {
	for {
		page, err := r.store.Events(r.job, r.after)
		if err != nil || len(page) == 0 {
			return err
		}
		r.after = page[len(page)-1].Seq
		if slices.ContainsFunc(page, func(e jobs.Event) bool { return e.Message != nil || e.Compaction != nil }) {
			r.drafted = 0
		}
		if err := r.send(page); err != nil {
			return err
		}
	}
}

// follow sends what a job adds, until it has ended.
func (r *reader) follow(ctx context.Context, run *supervisor.Run, id string) error {
	for ctx.Err() == nil {
		tail, ok := run.Tail(id)
		if !ok {
			return nil
		}
		if err := r.sendStored(); err != nil {
			return err
		}
		var stored <-chan struct{}
		switch {
		case tail.After > r.after:
			stored = tail.Stored
		case tail.After == r.after && len(tail.Draft) > r.drafted:
			if err := r.send(tail.Draft[r.drafted:]); err != nil {
				return err
			}
			r.drafted = len(tail.Draft)
		}
		select {
		case <-tail.Appended:
		case <-stored:
		case <-tail.Done:
			return ctx.Err()
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
