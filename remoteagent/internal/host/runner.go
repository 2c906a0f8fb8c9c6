package host

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

var errCancelled = jobs.Errorf(jobs.CodeCancelled, "the job was cancelled")

// Follow implements jobs.Runner.
func (h *Host) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	store, err := h.store.ID()
	if err != nil {
		return err
	}
	if store != req.Store {
		return jobs.Errorf(jobs.CodeLost,
			"job %s is lost: the agent's state in %s was wiped after the job was recorded", req.Job, h.stateDir)
	}
	var claim func() error
	if req.After == 0 && req.Spec != nil {
		claim = func() error { return h.spawn(req.Job, *req.Spec) }
	}
	found, err := h.reach(ctx, req.Job, claim, func(owner jobs.Host) error {
		return owner.Follow(ctx, jobs.Follow{Job: req.Job, Store: req.Store, After: req.After}, func(events []jobs.Event) error {
			if len(events) > 0 {
				req.After = events[len(events)-1].Seq
			}
			return yield(events)
		})
	})
	if found.journal == nil {
		return err
	}
	return found.journal.Follow(ctx, req.After, yield)
}

// Answer implements jobs.Runner.
func (h *Host) Answer(ctx context.Context, id string, answer jobs.Answer) error {
	found, err := h.reach(ctx, id, nil, func(owner jobs.Host) error { return owner.Answer(ctx, id, answer) })
	if found.job != nil {
		found.job.answer(answer)
	}
	return unlessLost(err)
}

// Cancel implements jobs.Runner.
func (h *Host) Cancel(ctx context.Context, id string) error {
	claim := func() error { return h.claimEnded(id, errCancelled, nil) }
	found, err := h.reach(ctx, id, claim, func(owner jobs.Host) error { return owner.Cancel(ctx, id) })
	if found.job != nil {
		found.job.cancel(errCancelled)
	}
	return unlessLost(err)
}

// Release implements jobs.Runner. It leaves a running job alone.
func (h *Host) Release(ctx context.Context, id string) error {
	if !h.hasEnded(id) { // otherwise there is no need to read the whole journal
		found, err := h.reach(ctx, id, nil, func(owner jobs.Host) error { return owner.Release(ctx, id) })
		if found.journal == nil || !found.journal.Finished() {
			return unlessLost(err)
		}
	}
	defer h.ids.Lock(id)()
	if err := h.store.Release(id); err != nil {
		return err
	}
	h.forget(id)
	return nil
}

// unlessLost serves the calls that have nothing to do for a job that is gone.
func unlessLost(err error) error {
	if jobs.CodeOf(err) == jobs.CodeLost {
		return nil
	}
	return err
}
