package controller

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// followUps serves the call that starts a run from an ended job.
type followUps struct {
	runs
	changes changes
}

// maxFollowUp bounds a follow-up's text.
const maxFollowUp = 256 << 10

// begin starts the run. Asked again with the same id, it shows that run.
func (f followUps) begin(ctx context.Context, user site.User, req api.Continue) (api.Run, error) {
	id := cmp.Or(req.ID, api.NewRunID())
	if err := checkRunID(id); err != nil {
		return api.Run{}, err
	}
	switch {
	case strings.TrimSpace(req.Text) == "":
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "say what the job is to do next")
	case len(req.Text) > maxFollowUp:
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "the text has %d bytes, and the limit is %d KiB", len(req.Text), maxFollowUp>>10)
	}
	if started, err := f.shown(ctx, id); jobs.CodeOf(err) != jobs.CodeNotFound {
		return started, err
	}
	from, err := f.find(ctx, user, req)
	if err != nil {
		return api.Run{}, err
	}
	return f.beginNew(ctx, id, from.Holder, func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		return f.planner.Continue(ctx, user, claim, req, from)
	})
}

// find gathers what the job that a request means has left.
func (f followUps) find(ctx context.Context, user site.User, req api.Continue) (from plan.Followed, err error) {
	id, err := f.workflowID(ctx, user, req.RunRef)
	if err != nil {
		return from, err
	}
	run, err := f.group.State(id)
	if err != nil {
		return from, err
	}
	if run.Status == api.Running {
		return from, jobs.Errorf(jobs.CodeInvalid,
			"run %s is still running: wait for it with `packetflow workflows attach %[1]s`, "+
				"or steer a job with `packetflow jobs say JOB TEXT`", id)
	}
	from = plan.Followed{Run: run.Run, Steps: run.Steps, Jobs: run.Jobs, Holder: id}
	from.Job, err = catalog.Followed(&run, req.Job)
	if err != nil {
		return from, err
	}
	if from.Job.Mode.Writes() {
		if err := f.findWork(ctx, user, &from); err != nil {
			return from, err
		}
	}
	if err := f.catalog.FetchTranscript(ctx, user, from.Job.ID); err != nil {
		return from, err
	}
	db := f.catalog.Store
	from.Task, _ = db.Task(cmp.Or(from.Job.Origin, from.Job.ID)) // it may have expired
	from.Past, err = activity.Recall(db, from.Job)
	return from, err
}

// findWork notes the change that a write job left. In a shared worktree that is all of the run's.
func (f followUps) findWork(ctx context.Context, user site.User, from *plan.Followed) error {
	ref := api.ChangeRef{RunRef: api.RunRef{Run: from.Run.ID}}
	if from.Job.Mode == jobs.ModeWorktree || from.Job.Mode == jobs.ModeSharedTurn && !endsInItsChange(from) {
		ref.Job = from.Job.ID
	}
	run := snapshot.State{Run: from.Run, Jobs: from.Jobs}
	run.Delivered = nil // that need not be this job's work
	change, _, err := f.changes.findIn(ctx, user, &run, api.Selection{ChangeRef: ref})
	if err != nil {
		return err
	}
	if origin, err := f.catalog.Store.Job(from.Job.Origin); err == nil {
		from.Holder = origin.Run
	}
	from.Work = &manifest.Work{Run: from.Holder, Change: change.Change, Passed: change.View.Verification == api.Passed}
	return nil
}

// endsInItsChange reports whether the run's change holds all that was written in its
// shared worktree. It lacks the turn of a job that was lost.
func endsInItsChange(from *plan.Followed) bool {
	lost := func(j store.Job) bool { return j.Current(from.Run.Epoch) && j.LostWriting() }
	return from.Run.Change != nil && !slices.ContainsFunc(from.Jobs, lost)
}
