package activity

import (
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// Tail is the live end of a job's transcript.
type Tail struct {
	// Draft is the reply being written, which follows event After.
	Draft []jobs.Event
	After uint64
	// Stored, if set, is closed once the store has the events up to After.
	Stored <-chan struct{}
	// Appended is closed when there is more, and Done when there never will be.
	Appended, Done <-chan struct{}
}

// Tail returns the live end of a job's transcript, if the run has the job.
func (s *Set) Tail(id string) (Tail, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byID[id]
	if j == nil {
		return Tail{}, false
	}
	tail := Tail{Draft: slices.Clip(j.draft), After: j.rec.Events, Appended: j.appended.Next(), Done: j.done}
	if j.stored != nil {
		tail.Stored = j.stored.Done()
	}
	return tail, true
}
