package activity

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// count makes a job's tokens part of what the run has spent, with those of its
// earlier attempts and its subagents. A stored job counts only once the engine
// has its result again, so a loop on the budget replays the same way.
func (r *Run) count(j *job) {
	if j == nil || j.counted {
		return
	}
	j.counted = true
	r.spent += j.rec.Usage.Total()
	r.count(j.previous)
	for _, child := range j.children {
		r.count(child)
	}
}

func (j *job) use(usage jobs.Usage) {
	before := j.rec.Usage.Total()
	j.rec.Usage.Add(usage)
	if j.counted {
		j.run.spent += j.rec.Usage.Total() - before
	}
}

// Budget is the run's pool of tokens.
func (r *Run) Budget() api.Budget {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.budget()
}

func (r *Run) budget() api.Budget {
	b := api.Budget{Spent: r.spent}
	if total := r.rec.TokenBudget; total > 0 {
		b.Total, b.Remaining = &total, new(max(total-r.spent, 0))
	}
	return b
}

// CheckBudget returns nil while there are tokens left.
func (r *Run) CheckBudget() *Pause {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.checkBudget()
}

func (r *Run) checkBudget() *Pause {
	if r.rec.TokenBudget == 0 || r.spent < r.rec.TokenBudget {
		return nil
	}
	return Pausef("budget", "the token budget is spent (%d of %d): go on with `packetflow workflows resume %s --budget TOKENS`",
		r.spent, r.rec.TokenBudget, r.rec.ID)
}
