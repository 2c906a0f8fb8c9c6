package store

import (
	"slices"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// Reusable are the jobs of an earlier run whose results a run may take.
type Reusable struct {
	// Replay is how they are hashed.
	Replay manifest.Replay `json:"replay"`
	Jobs   []Job           `json:"jobs"`
}

// Reusable adds those of a run that was handed off, whose earlier run is elsewhere.
func (b *Batch) Reusable(run string, reusable Reusable) {
	put(b, bucketReusable, []byte(run), reusable)
}

// Reusable returns the jobs that a run may take from the one that it reuses. It
// leaves out the edits that it cannot have: in that run's shared worktree, in
// another repository, or pruned. So it does the jobs whose outputs are pruned, or on another computer.
func (s *Store) Reusable(m *manifest.Manifest) (Reusable, error) {
	if m.Reuse == "" {
		return Reusable{}, nil
	}
	if sent, err := get[Reusable](s, bucketReusable, []byte(m.Run)); jobs.CodeOf(err) != jobs.CodeNotFound {
		return sent, err
	}
	earlier, err := s.Run(m.Reuse)
	if err != nil {
		return Reusable{}, err
	}
	theirs := earlier.Manifest.Place
	sharedEdits := earlier.Change == nil || earlier.Change.Base != earlier.Change.Commit
	outOfReach := earlier.Pruned || theirs.Synced || m.Place.Synced || theirs.Root != m.Place.Root
	all, err := s.Jobs(earlier.ID)
	pruned := map[string]bool{earlier.ID: earlier.OutputsPruned}
	return Reusable{Replay: earlier.Manifest.Replay, Jobs: slices.DeleteFunc(all, func(j Job) bool {
		if j.Result != nil && j.Result.Outputs != nil &&
			(j.Computer != m.Place.Computer.Name || s.outputsPruned(j.Result.Outputs.Run, pruned)) {
			return true
		}
		return j.Mode == jobs.ModeSharedTurn || j.Mode == jobs.ModeSharedWrite && sharedEdits || j.Mode.Writes() && outOfReach
	})}, err
}

// outputsPruned reports whether a run's outputs may have gone. known has the answers so far.
func (s *Store) outputsPruned(id string, known map[string]bool) bool {
	if _, ok := known[id]; !ok {
		run, err := s.Run(id)
		known[id] = err != nil || run.OutputsPruned
	}
	return known[id]
}
