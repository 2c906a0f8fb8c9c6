package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
)

// This file is what a Slurm allocation needs of the host on each of its nodes. A job
// may wait for a node before its id is claimed. The events that its followers were
// told meanwhile then open its journal, so that their numbers hold.

// Allot gives all jobs Slurm's variables, which override those of the user's rc files. Call it before any request.
func (h *Host) Allot(pairs []string) { h.env.allotted = pairs }

// WidenGPUs has every report on the GPUs pass through widen. Call it before any request.
func (h *Host) WidenGPUs(widen func(ctx context.Context, env jobs.Env, own *jobs.GPUs) *jobs.GPUs) {
	h.widenGPUs = widen
}

// WouldStart reports whether Follow would start a new job for req, as opposed to finding it or failing.
func (h *Host) WouldStart(req jobs.Follow) bool {
	if req.After > 0 || req.Spec == nil || journal.CheckID(req.Job) != nil {
		return false
	}
	if store, _ := h.store.ID(); store != req.Store {
		return false
	}
	_, err := h.store.Load(req.Job)
	return errors.Is(err, fs.ErrNotExist)
}

// Carry starts a job unless its id is claimed already, calls claimed, and returns when the job has ended.
func (h *Host) Carry(ctx context.Context, id string, spec jobs.Spec, told []jobs.Event, claimed func()) error {
	found, err := h.locate(id, func() error { return h.spawn(id, spec, told...) })
	if err != nil {
		return err
	}
	claimed()
	if found.job == nil {
		return nil
	}
	return found.journal.Wait(ctx)
}

// Forestall claims an id for a job that ends with why and never starts, unless it is claimed already.
func (h *Host) Forestall(id string, why error, told []jobs.Event) error {
	if err := journal.CheckID(id); err != nil {
		return err
	}
	defer h.ids.Lock(id)()
	if err := h.claimEnded(id, why, told); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Disown ends as lost a job whose node is known to run it no more. It reports false if the job never started.
func (h *Host) Disown(id, reason string) (started bool) {
	defer h.ids.Lock(id)()
	log, err := h.store.Load(id)
	if err == nil && !log.Finished() {
		log.Abandon(reason, h.lostOutputs(log.Claim.Run, id))
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// claim takes an id, and opens its journal with the events that were told before.
func (h *Host) claim(id string, claim journal.Claim, told []jobs.Event) (*journal.Journal, error) {
	log, err := h.store.Claim(id, claim)
	if err != nil {
		return nil, err
	}
	for _, event := range told {
		if _, err := log.Append(event); err != nil {
			log.Finish(jobs.Failure(err))
			return nil, err
		}
	}
	return log, nil
}

func (h *Host) claimEnded(id string, why error, told []jobs.Event) error {
	log, err := h.claim(id, h.self, told)
	if err == nil {
		log.Finish(jobs.Failure(why))
	}
	return err
}

// node is this machine's name in a Slurm allocation, or else its host name.
func (h *Host) node() string { return cmp.Or(os.Getenv("SLURMD_NODENAME"), h.self.Host) }

// seat says where the job runs, and on which GPUs.
func (j *job) seat() *jobs.Seat { return &jobs.Seat{Node: j.host.node(), GPUs: j.gpus} }
