package plan

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/jobs"
)

// askResync has a resumed run go on with the local checkout as that is now.
func (d *draft) askResync() error {
	s, place := d.site, &d.m.Place
	if place.RemoteSession {
		return jobs.Errorf(jobs.CodeInvalid,
			"run %s was started in a session on %s, and has no checkout here to sync: edit the files there, and resume it without --sync",
			d.m.Run, s.Computer.Name)
	}
	if here := s.User.Project(); here != place.Project {
		s.User.Notice("the checkout that is synced is " + place.Project + ", from which the run was started")
		s.User.Dir = place.Project
	}
	if err := s.CheckSync(true); err != nil {
		return err
	}
	// A run that never got as far as its first sync needs no second one.
	d.resync = place.Prepared
	place.Synced, place.Reserved = true, true
	// The files are sent now, and not as they may be when an allocation starts.
	s.OnLoginHost = s.OnLoginHost || d.resync && s.Computer.Slurm != "" && !s.Up()
	return nil
}

// syncAgain makes a new copy of the local checkout the run's root. The computer only builds
// the copy, and takes it up once a job names it. So until the manifest is stored, the run is as it was.
func (d *draft) syncAgain(ctx context.Context, here, there jobs.Host) error {
	place, earlier := &d.m.Place, d.claim.Earlier
	request := move.SyncRequest{Dir: place.Project, Root: place.ProjectRoot, Run: d.m.Run, Replaces: place.Root}
	synced, err := move.Sync(ctx, here, there, request)
	if err != nil {
		return err
	}
	if synced.Root == place.Root {
		d.m.Warnings = append(d.m.Warnings, "this checkout is just as the run has it, so there was nothing to sync")
		return nil
	}
	place.Resyncs = append(slices.Clip(place.Resyncs), manifest.Resync{Epoch: earlier.Epoch + 1, Replaced: place.Commit})
	place.Root, place.Commit = synced.Root, synced.Commit
	d.m.Warnings = slices.Concat(d.m.Warnings, synced.Notices)
	return nil
}
