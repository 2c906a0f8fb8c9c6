package activity

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// Judge stores a verdict on jobs.
func (s *Set) Judge(outcomes []Outcome, verdict api.Verification) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.judge(outcomes, verdict)
}

func (s *Set) judge(outcomes []Outcome, verdict api.Verification) {
	if s.options.Controller.Err() != nil {
		return // the job's record may be another controller's by now
	}
	for _, outcome := range outcomes {
		if j := s.byID[outcome.Job]; j != nil && !s.closed && j.rec.Verification != verdict {
			j.rec.Verification = verdict
			j.save(&store.Batch{})
		}
	}
}

// Abstain says that no verdict on this work could be reached, so it has not
// passed. Work that has a verdict keeps it: a replay that is cut short does not
// undo what was judged before.
func (s *Set) Abstain(work []Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, outcome := range work {
		if j := s.byID[outcome.Job]; j != nil && j.awaitsVerdict() {
			s.judge([]Outcome{outcome}, api.NotPassed)
		}
	}
}

func (j *job) awaitsVerdict() bool {
	return j.rec.Verification == "" || j.rec.Verification == api.Pending
}
