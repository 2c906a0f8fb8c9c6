package activity

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

// Merging is what an engine needs of its run to build on its jobs' work.
type Merging interface {
	// Combine merges the changes of ended write jobs, in order, and blocks until that is
	// done. Conflicts are part of the Source and no error. One job needs no trip to the
	// computer, nor does a list that was merged before. A *Pause ends the engine, and
	// so does any error once the run is stopped. Any other is the failure of whatever
	// asked: no job was given, one has no change of its own, or its work was pruned.
	Combine(from []Outcome) (Source, error)
	// Deliver makes a source the run's change, in place of any earlier one. It fails
	// only if the source has conflicts, with jobs.CodeConflict, and then changes nothing.
	Deliver(Source) error
}

// Source is the work of one or more jobs as one change, for Call.From and Deliver.
type Source struct {
	// Change is never nil. That of several jobs has no Worktree.
	Change *jobs.Change
	// Jobs are the ids, in the order in which they were merged.
	Jobs []string
	// Conflicts are what did not merge. Change then holds both sides of each.
	Conflicts []jobs.Conflict

	pieces []Outcome
}

// Err names the jobs and files that conflict, with jobs.CodeConflict. It is nil if none do.
func (s Source) Err() error {
	if len(s.Conflicts) == 0 {
		return nil
	}
	return jobs.ConflictError(s.Conflicts, func(job string) string { return fmt.Sprintf("%q (%s)", s.piece(job).Label, job) })
}

func (s Source) piece(job string) Outcome {
	if i := slices.IndexFunc(s.pieces, func(piece Outcome) bool { return piece.Job == job }); i >= 0 {
		return s.pieces[i]
	}
	return Outcome{Job: job}
}

// Combine implements Merging.
func (s *Set) Combine(from []Outcome) (Source, error) {
	var source Source
	listed := map[string]bool{}
	for _, piece := range from {
		if piece.Change == nil {
			return Source{}, jobs.Errorf(jobs.CodeInvalid,
				"%q has no change of its own to build on: it only read, or wrote in the shared worktree", piece.Label)
		}
		if !listed[piece.Job] {
			source.Jobs, source.pieces = append(source.Jobs, piece.Job), append(source.pieces, piece)
		}
		listed[piece.Job] = true
	}
	switch len(source.pieces) {
	case 0:
		return Source{}, jobs.Errorf(jobs.CodeInvalid, "there is no job whose change could be built on")
	case 1:
		source.Change = source.pieces[0].Change
		return source, nil
	}
	combined, err := s.merging(source)()
	if stopped := s.options.interruption(); stopped != nil {
		return Source{}, stopped
	}
	if err != nil {
		return Source{}, fmt.Errorf("cannot merge the work of %d jobs: %w", len(source.pieces), err)
	}
	source.Change, source.Conflicts = &combined.Change, combined.Conflicts
	return source, nil
}

// merging returns a function that has the computer merge a source's jobs. Calls for the same list share one
// request.
func (s *Set) merging(source Source) func() (jobs.Combined, error) {
	m, key := s.options.Owner.Manifest(), strings.Join(source.Jobs, " ")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.merges[key] == nil {
		s.merges[key] = sync.OnceValues(func() (jobs.Combined, error) {
			combiner, ok := s.options.Host.(jobs.Combiner)
			if !ok {
				return jobs.Combined{}, Pausef(KindBug, "packetflow has a bug: the link to the computer cannot merge")
			}
			req := jobs.Combine{Root: m.Place.Root, Run: m.Run}
			for _, piece := range source.pieces {
				req.Pieces = append(req.Pieces, jobs.PieceOf(piece.Job, *piece.Change))
			}
			return combiner.Combine(s.options.Working, req)
		})
	}
	return s.merges[key]
}
