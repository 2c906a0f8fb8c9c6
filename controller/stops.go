package controller

import (
	"context"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

// stop returns the runs once they have ended, or as they are if that cannot be confirmed soon.
func (r runs) stop(ctx context.Context, user site.User, req api.Stop) ([]api.Run, error) {
	ids, err := r.toStop(user, req.RunRef)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if err := r.requestStop(ctx, user, id, req.Abandon); err != nil && jobs.CodeOf(err) != jobs.CodeNotFound {
			return nil, err
		}
	}
	began, stopped := time.Now(), []api.Run{}
	for _, id := range ids {
		if run := r.group.Running(id); run != nil {
			awaitStop(ctx, run, req.Abandon, began)
		}
		switch run, err := r.catalog.Run(id); {
		case err == nil:
			stopped = append(stopped, run)
		case jobs.CodeOf(err) != jobs.CodeNotFound: // a start that was called off leaves no run
			return nil, err
		}
	}
	return stopped, ctx.Err()
}

func (r runs) toStop(user site.User, ref api.RunRef) ([]string, error) {
	if ref.Run != "all" {
		id, err := r.catalog.RunID(user, ref)
		return []string{id}, err
	}
	return slices.DeleteFunc(r.group.Busy(), func(id string) bool {
		rec, _ := r.group.Record(id) // one that is being started has none yet
		return !supervisor.IsRunID(id) || (rec.Handover != nil && rec.Handover.Foreign)
	}), nil
}

// requestStop asks for a run's stop. If the run has paused at its deputy, that needs the link now, since no stub
// follows a paused run to deliver the stop later.
func (r runs) requestStop(ctx context.Context, user site.User, id string, abandon bool) error {
	stop := func(ctx context.Context) error { return r.group.Stop(ctx, id, abandon, user.Env) }
	if r.isHandedOff(id) {
		return stop(ctx)
	}
	r.catalog.Glance(ctx, user, id)
	rec, err := r.group.Record(id)
	if err != nil || rec.Handover == nil || rec.Status != api.Paused || abandon {
		return stop(ctx)
	}
	s, err := r.planner.Sites.Revisit(user, &rec.Manifest)
	if err != nil {
		return err
	}
	return s.Reach(ctx, site.InspectLimit, stop)
}

// awaitStop waits for a stopped run to end. An abandoned stub ends within seconds even with the link down, so it
// is given more time than Await would allow.
func awaitStop(ctx context.Context, run supervisor.Live, abandon bool, began time.Time) {
	if _, handed := run.(*stub.Stub); handed && abandon {
		began = began.Add(time.Minute)
	}
	supervisor.Await(ctx, run, run.Done(), began)
}

func (r runs) stopJob(ctx context.Context, user site.User, name string) (api.Job, error) {
	job, err := r.catalog.JobOrTop(ctx, user, name)
	if err != nil {
		return job, err
	}
	// A short prefix that was meant for a job must not end a whole run.
	if job.ID == job.Run {
		return job, jobs.Errorf(jobs.CodeInvalid, "%s is not a single job: `packetflow workflows stop %[1]s` ends all of it", job.ID)
	}
	if err := r.group.StopJob(ctx, job.Run, job.ID); err != nil {
		return job, err
	}
	return r.catalog.Job(job.ID)
}
