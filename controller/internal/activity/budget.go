package activity

import (
	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/jobs"
)

// count makes a job's tokens part of what the run has spent, with those of its earlier attempts and its subagents.
// A stored job counts only once the replay has reached it, so a script that loops until its budget is spent takes
// the same path again.
func (s *Set) count(j *job) {
	if j == nil || j.counted {
		return
	}
	j.counted = true
	s.spent += j.rec.Usage.Total()
	s.count(j.previous)
	for _, child := range j.children {
		s.count(child)
	}
}

// use adds a request's tokens to the job's, and to the run's if the job counts already. The caller holds the lock.
func (j *job) use(usage jobs.Usage) {
	before := j.rec.Usage.Total()
	j.rec.Usage.Add(usage)
	if j.counted {
		j.set.spent += j.rec.Usage.Total() - before
	}
}

// Spent is the tokens that count against the run's budget.
func (s *Set) Spent() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spent
}

// CheckBudget returns nil while there are tokens left.
func (s *Set) CheckBudget() *Pause {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkBudget()
}

func (s *Set) checkBudget() *Pause {
	m := s.options.Owner.Manifest()
	if m.TokenBudget == 0 || s.spent < m.TokenBudget {
		return nil
	}
	return Pausef("budget", "the token budget is spent (%d of %d): go on with `packetflow workflows resume %s %s`",
		s.spent, m.TokenBudget, m.Run, advice.BudgetToCome)
}
