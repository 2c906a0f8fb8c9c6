package handoff

import (
	"slices"

	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// maxEnded bounds the transcripts of ended jobs in a parcel. The deputy needs
// them only to show them to another laptop.
const maxEnded = 32 << 20

// Pack reads the parcel of a run that is being sent.
func Pack(db *store.Store, id string) (*Parcel, error) {
	state, err := snapshot.Load(db, id)
	if err != nil {
		return nil, err
	}
	p := &Parcel{Run: state.Run, Manifest: state.Manifest, Steps: state.Steps, Log: state.Log, Known: state.Handover.Known}
	p.Run.Handover = nil
	// The command is the laptop's to run.
	settings := *p.Manifest.Settings
	settings.Notify.Command = nil
	p.Manifest.Settings = &settings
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
	var ended int64
	for _, job := range slices.Backward(p.Jobs) {
		if job.Status.Terminal() {
			ended += job.Bytes
		}
		if job.Status.Terminal() && ended > maxEnded {
			continue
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
