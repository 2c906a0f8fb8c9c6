package supervisor

import (
	"context"
	"errors"
	"log"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Adopt is a deputy's Begin: it stores and starts a run that a laptop has sent, either a new one or a resume of
// one that it has. Sending the same again changes nothing, and nor does a resume of a run that was cancelled or
// pruned.
func (g *Group) Adopt(ctx context.Context, parcel *handoff.Parcel, keys config.Env) error {
	m := &parcel.Manifest
	if m.Version > manifest.Version || m.Settings == nil {
		return jobs.Errorf(jobs.CodeInvalid, "this deputy is too old for the run's manifest, of version %d", m.Version)
	}
	mine := &seat{reuses: m.BuildsOn()}
	switch _, err := g.seats.take(ctx, m.Run, mine, g.computerKey(m.Place.Computer.Name)); {
	case errors.Is(err, ErrRunning):
		return nil
	case err != nil:
		return err
	}
	start, batch, err := g.unpack(parcel)
	if err == nil && batch != nil {
		start.env = slices.Concat(g.options.Planner.Borrow(&start.Manifest, nil), keys)
		start.patient = true
		reservation := g.newReservation(m.Run, m.BuildsOn())
		reservation.Epoch = start.Epoch
		_, err = g.commit(ctx, mine, start, batch, reservation)
	}
	if err != nil || batch == nil {
		g.seats.leave(m.Run)
		return err
	}
	log.Printf("run %s is taken over, at epoch %d", m.Run, start.Epoch)
	return nil
}

// unpack returns the run in a parcel, and the writes that store it. Those are nil if the run is not to be taken.
func (g *Group) unpack(parcel *handoff.Parcel) (start opening, _ *store.Batch, _ error) {
	start.Run, start.Steps, start.Log = parcel.Run, parcel.Steps, parcel.Log
	start.Manifest = parcel.Manifest
	b := &store.Batch{}
	switch earlier, err := g.read(start.ID); {
	case jobs.CodeOf(err) == jobs.CodeNotFound && !parcel.Known:
		start.Jobs, start.reusable = parcel.Jobs, parcel.Reusable
		b.Reusable(start.ID, parcel.Reusable)
		b.Copy(start.ID, nil, nil, parcel.Jobs)
		for i := range parcel.Transcripts {
			b.Transcript(&parcel.Transcripts[i])
		}
	case jobs.CodeOf(err) == jobs.CodeNotFound: // the parcel leaves out the jobs, which this deputy no longer has
		return start, nil, nil
	case err != nil:
		return start, nil, err
	case earlier.Epoch >= start.Epoch || earlier.Status == api.Cancelled || earlier.Pruned:
		return start, nil, nil
	default:
		// Another laptop may know this machine by other options, and its jobs must stay where they were placed.
		start.Manifest.Place.Computer.Slurm = earlier.Manifest.Place.Computer.Slurm
		if err := g.beginEpoch(&start, b); err != nil {
			return start, nil, err
		}
	}
	b.Copy(start.ID, start.Steps, start.Log, nil)
	return start, b, nil
}
