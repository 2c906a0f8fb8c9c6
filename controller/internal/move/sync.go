package move

import (
	"context"
	"fmt"
	"io"

	"github.com/packetflow/packetflow/jobs"
)

// SyncRequest asks for a copy of the local checkout on a computer.
type SyncRequest struct {
	// Dir is the local project.
	Dir string
	// Root is the computer's root, if it has one. It lends objects and
	// ignored files, and does not change.
	Root string
	Run  string
	// Replaces is as in jobs.Restore.
	Replaces string
}

// Synced is a copy on the computer. The project's setup runs there with the
// first job that can run commands, so the caller has nothing more to do.
type Synced struct {
	// Root is the folder that becomes the run's root.
	Root string
	// Commit holds its files and is the run's base. It is HEAD when the
	// checkout is clean, and the same files on one HEAD give the same commit.
	Commit string
	// Sent is the size of the objects that travelled.
	Sent int64
	// Notices tell the user what could not travel.
	Notices []string
}

// Sync copies the checkout at Dir, with its uncommitted work, in two round trips.
func Sync(ctx context.Context, here, there jobs.Host, req SyncRequest) (Synced, error) {
	synced, err := sync(ctx, here, there, req)
	if err != nil {
		return Synced{}, fmt.Errorf("cannot sync %s: %w", req.Dir, err)
	}
	return synced, nil
}

func sync(ctx context.Context, here, there jobs.Host, req SyncRequest) (Synced, error) {
	snapshot, err := here.Snapshot(ctx, req.Dir)
	if err != nil {
		return Synced{}, err
	}
	pack := jobs.Pack{Dir: req.Dir, Want: []string{snapshot.Work, snapshot.Index}, Shallow: snapshot.Shallow, Tags: snapshot.Tags}
	for _, ref := range snapshot.Refs {
		pack.Want = append(pack.Want, ref.Commit)
	}
	pack.Have, err = there.Holds(ctx, jobs.Probe{Root: req.Root, Project: snapshot.Project, Lines: snapshot.Lines})
	if err != nil {
		return Synced{}, err
	}
	notices := snapshot.Notices
	snapshot.Lines, snapshot.Notices = nil, nil

	var restored jobs.Restored
	restore := func(r io.Reader) (err error) {
		restored, err = there.Restore(ctx, jobs.Restore{Run: req.Run, Root: req.Root, Replaces: req.Replaces, Snapshot: snapshot}, r)
		return err
	}
	sent, err := transfer(ctx, here, pack, restore)
	if jobs.CodeOf(err) == jobs.CodeFailed && len(pack.Have) > 0 {
		// The computer's clone may have lost objects that earlier syncs borrowed.
		pack.Have = nil
		sent, err = transfer(ctx, here, pack, restore)
	}
	return Synced{Root: restored.Root, Commit: snapshot.Work, Sent: sent, Notices: append(notices, restored.Notices...)}, err
}
