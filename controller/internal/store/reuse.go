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

// Reusable adds the jobs that came with a handed-off run, since its deputy does not have the run that it reuses.
func (b *Batch) Reusable(run string, reusable Reusable) {
	put(b, bucketReusable, []byte(run), reusable)
}

// Reusable returns the jobs whose results a run may take from the one that it reuses. It leaves out a job whose
// edits or outputs the new run could not have.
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
	// Edits are out of reach once they are pruned, or if they lie in another repository, as each synced copy is.
	outOfReach := earlier.Pruned || theirs.Synced || m.Place.Synced || theirs.Root != m.Place.Root
	all, err := s.Jobs(earlier.ID)
	pruned := map[string]bool{earlier.ID: earlier.OutputsPruned}
	unusable := func(j Job) bool {
		if j.Result != nil && j.Result.Outputs != nil {
			elsewhere := j.Computer != m.Place.Computer.Name
			if elsewhere || s.outputsPruned(j.Result.Outputs.Run, pruned) {
				return true
			}
		}
		inSharedWorktree := j.Mode == jobs.ModeSharedTurn || j.Mode == jobs.ModeSharedWrite && sharedEdits
		return inSharedWorktree || j.Mode.Writes() && outOfReach
	}
	return Reusable{Replay: earlier.Manifest.Replay, Jobs: slices.DeleteFunc(all, unusable)}, err
}

// outputsPruned reports whether a run's outputs may have gone. known has the answers so far.
func (s *Store) outputsPruned(id string, known map[string]bool) bool {
	if _, ok := known[id]; !ok {
		run, err := s.Run(id)
		known[id] = err != nil || run.OutputsPruned
	}
	return known[id]
}
