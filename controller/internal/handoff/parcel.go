package handoff

import (
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// maxEnded bounds the transcripts of ended jobs in a parcel. The deputy needs them
// to show them to another laptop, and for a job that goes on from one.
const maxEnded = 32 << 20

// Pack reads the parcel of a run that is being sent.
func Pack(db *store.Store, id string) (*Parcel, error) {
	state, err := snapshot.Load(db, id)
	if err != nil {
		return nil, err
	}
	p := &Parcel{Run: state.Run, Manifest: state.Manifest, Steps: state.Steps, Log: state.Log, Known: state.Handover.Known}
	p.Run.Handover = nil
	p.Manifest.Settings = p.Manifest.Settings.ForDeputy()
	if p.Known {
		return p, nil
	}
	p.Jobs = state.Jobs
	p.Reusable, err = db.Reusable(&p.Manifest)
	if err == nil {
		err = p.addTranscripts(db)
	}
	return p, err
}

func (p *Parcel) addTranscripts(db *store.Store) error {
	// Not all may fit, so the jobs that a resume would go on from come first. Within each group the latest does.
	var all, completed []store.Job
	if p.Manifest.FollowUp != nil {
		all = append(all, store.Job{ID: p.Run.ID}) // the conversation that a follow-up begins with is stored under the run's id
	}
	for _, job := range slices.Backward(p.Jobs) {
		if job.Status == jobs.Completed && job.Verification != api.NotPassed {
			completed = append(completed, job)
		} else {
			all = append(all, job)
		}
	}
	var ended int64
	for _, job := range append(all, completed...) {
		if job.Status.Terminal() && ended > maxEnded {
			continue
		}
		if job.Status.Terminal() {
			ended += job.Bytes
		}
		switch transcript, err := db.Transcript(job.ID); {
		case err == nil:
			p.Transcripts = append(p.Transcripts, transcript)
		case jobs.CodeOf(err) != jobs.CodeNotFound:
			return err
		}
	}
	return nil
}
