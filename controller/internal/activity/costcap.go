package activity

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// A run's cap on cost is kept in three ways. The controller checks it before each
// request that it makes. A job that calls its model itself has an allowance, which
// nobody else may spend. A coding agent is stopped once it has the result of a tool.
// The cap counts all stored jobs at once, where the token budget counts those that a replay has reached.

// costCap is zero if no cap holds for the job, as none does for a free one. The caller holds the lock.
func (j *job) costCap() jobs.Money {
	m := j.set.options.Owner.Manifest()
	if limit := m.CostCap(); limit > 0 && !j.tariff().Price.Free() {
		return limit
	}
	return 0
}

// maySpend returns nil if the job may make another request. The caller holds the lock.
func (j *job) maySpend() error {
	switch s, limit := j.set, j.costCap(); {
	case limit == 0:
	case s.cost >= limit:
		return jobs.Errorf(jobs.CodeMaxCost, "the run reached its cap of $%s", dollars(limit))
	case j.unpriced != nil:
		return jobs.Errorf(jobs.CodeMaxCost, "%v", s.options.Owner.Manifest().Settings.Unpriced(j.unpriced.String()))
	case s.uncounted != "":
		return jobs.Errorf(jobs.CodeMaxCost, "%s does not report what its replies use, so the cap cannot be kept: "+
			"go on without one with `packetflow workflows resume %s --max-cost 0`", s.uncounted, j.rec.Run)
	}
	return nil
}

// fund checks the cap for a job that is about to start, and gives it any allowance that it needs. If the job must
// not start, it returns the pause that the run ends in. The caller holds the lock.
func (j *job) fund() *Pause {
	if j.costCap() == 0 {
		return nil
	}
	if !j.tariff().Known() {
		return Pausef("configuration", "%s: %v", j.rec.Label, j.set.options.Owner.Manifest().Settings.CheckPriced(j.choice()))
	}
	if err := j.maySpend(); err != nil {
		return Pausef(string(jobs.CodeMaxCost), "%v", err)
	}
	// A job that needs GPUs asks for its allowance later, or the money would lie idle while it is queued.
	if allowance := j.task.Spec.Allowance; allowance != nil && j.task.Spec.GPUs == 0 {
		allowance.Amount = j.grant()
	}
	return nil
}

// prepareAllowance gives a new job that calls its model itself an empty allowance. The spec that is sent points to
// the same one, so fund can fill it in at the last moment. The caller holds the lock.
func (j *job) prepareAllowance() {
	j.task.Spec.Allowance = nil
	if j.task.Spec.Model.Endpoint != nil && j.costCap() > 0 {
		j.task.Spec.Allowance = &jobs.Allowance{Price: j.tariff().Price}
	}
}

// unpromised is what the cap leaves, less what other jobs have left of their allowances.
// sharing counts the jobs that have not ended. The caller holds the lock.
func (j *job) unpromised() (free jobs.Money, sharing int) {
	free = j.costCap() - j.set.cost
	for _, other := range j.set.jobs {
		if other.rec.Status.Terminal() {
			continue
		}
		sharing++
		if other != j {
			free -= max(other.rec.Allowed-other.rec.Cost.Amount, 0)
		}
	}
	return free, sharing
}

// grant gives the job an equal share of what is unpromised, with one share kept for
// jobs to come. The caller holds the lock, and saves the job.
func (j *job) grant() jobs.Money {
	free, sharing := j.unpromised()
	m := j.set.options.Owner.Manifest()
	shares := jobs.Money(min(sharing, m.Settings.ConcurrentJobs(m.Place.Computer.Name)) + 1)
	share := (max(free, 0) + shares - 1) / shares
	j.rec.Allowed = j.rec.Cost.Amount.Plus(share)
	return share
}

// awaitFunds returns once the job may make a request, with its new allowance if it takes one. While
// all that the cap leaves is promised to other jobs, it waits for them to spend that or to end.
func (j *job) awaitFunds(ctx context.Context) (allowance jobs.Money, _ error) {
	for {
		changed := j.set.options.Changed.Next()
		allowance, funded, err := j.tryFunds()
		if funded || err != nil {
			return allowance, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

func (j *job) tryFunds() (allowance jobs.Money, funded bool, _ error) {
	j.set.mu.Lock()
	defer j.set.mu.Unlock()
	if j.costCap() == 0 {
		return jobs.MaxMoney, true, nil
	}
	if err := j.maySpend(); err != nil {
		return 0, false, err
	}
	if free, _ := j.unpromised(); free <= 0 {
		return 0, false, nil
	}
	if j.task.Spec.Allowance != nil {
		allowance = j.grant()
		j.save(&store.Batch{})
	}
	return allowance, true, nil
}

// applyCost takes from an event what bears on the job's cost. The caller holds the lock.
func (j *job) applyCost(e jobs.Event) {
	switch {
	case e.Usage != nil && j.task.Gateway == nil:
		j.charge(*e.Usage)
	case e.Question != nil && j.givesUpAllowance(e.Question):
		j.rec.Allowed = 0
	case e.Message != nil && e.Message.Role == jobs.RoleTool && j.mustBeStopped():
		submitted := strings.HasPrefix(j.call, jobs.ToolSubmitResult) // which may well be its end
		if err := j.maySpend(); err != nil && !submitted {
			j.cancel(err)
		}
	}
}

// mustBeStopped reports whether the job would not stop at the cap by itself. A coding agent knows of
// none, and a job with an allowance cannot know that an agent has spent it. The caller holds the lock.
func (j *job) mustBeStopped() bool {
	return j.isCodingAgent() || j.set.agentSpent && j.rec.Allowed > j.rec.Cost.Amount
}

// givesUpAllowance reports whether a job hands back the rest of its allowance by asking this. It does when it asks
// for the next one, and when it calls a tool of the controller's, which may start a subagent that needs the money.
func (j *job) givesUpAllowance(q *jobs.Question) bool {
	isAsked := func(tool jobs.Tool) bool { return tool.Name == q.Call.Name }
	return q.Kind == jobs.AskAllowance || q.Call != nil && slices.ContainsFunc(j.task.Spec.AskedTools, isAsked)
}

// WithFinalCost gives a run that has paused at its cap the sum that it has spent, and the command that
// goes on. That has to wait until its jobs have ended, since the requests that were in flight add to it.
func (s *Set) WithFinalCost(end error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.options.Owner.Manifest()
	pause, paused := errors.AsType[*Pause](end)
	if !paused || pause.Kind != string(jobs.CodeMaxCost) || s.cost < m.CostCap() {
		return end
	}
	return Pausef(pause.Kind, "the run has spent $%s, and its cap is $%s: go on with `packetflow workflows resume %s --max-cost %s`",
		dollars(s.cost), dollars(m.CostCap()), m.Run, dollars(roundUp(2*max(s.cost, m.CostCap()))))
}

// roundUp keeps an amount's first two digits.
func roundUp(amount jobs.Money) jobs.Money {
	unit := jobs.Money(1)
	for amount/unit >= 100 {
		unit *= 10
	}
	return (amount + unit - 1) / unit * unit
}

// dollars writes an amount exactly, as --max-cost takes it.
func dollars(amount jobs.Money) string {
	text := strconv.FormatFloat(amount.USD(), 'f', -1, 64)
	if strings.IndexByte(text, '.') == len(text)-2 && len(text) > 1 {
		text += "0"
	}
	return text
}
