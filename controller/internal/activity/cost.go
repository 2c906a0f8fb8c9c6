package activity

import (
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func (j *job) choice() config.Choice {
	return config.Choice{Driver: j.task.Spec.Driver, Model: j.task.Spec.Model, Gateway: j.task.Gateway}
}

// tariff is the price of the job's model. It needs the task, which an ended job no longer has. The caller holds
// the lock.
func (j *job) tariff() config.Tariff {
	if j.priced == nil {
		j.priced = new(j.set.options.Owner.Manifest().Settings.Tariff(j.choice()))
	}
	return *j.priced
}

func (j *job) isCodingAgent() bool {
	return j.task.Spec.Driver != jobs.DriverModel && j.task.Spec.Driver != jobs.DriverShell
}

// charge adds a request's cost to the job's, at today's price, so that a later change of prices leaves it as it
// is. The caller holds the lock, and saves the job.
func (j *job) charge(used jobs.Usage) {
	s, before := j.set, j.rec.Cost
	choice, tariff := j.pricing(used)
	amount, known := tariff.Price.Of(used)
	switch {
	case used.Bill.Total && tariff.Own: // the user's own price goes before a coding agent's total
	case used.Bill.Total: // a coding agent's total for the whole job replaces the sum so far
		j.rec.Cost = store.Cost{Amount: amount, Known: known, Estimated: true}
	default:
		unsure := j.isCodingAgent() || used.Bill.Broken && !used.Bill.Stated
		j.rec.Cost = before.Plus(store.Cost{Amount: amount, Known: known, Estimated: unsure && !tariff.Price.Free()})
	}
	s.cost = (s.cost - before.Amount).Plus(j.rec.Cost.Amount)
	switch {
	case j.isCodingAgent():
		s.agentSpent = s.agentSpent || amount > 0
		if !known && used.Total() > 0 {
			j.unpriced = &choice
		}
	case !known && !used.Bill.Broken:
		s.uncounted = j.rec.Model
	}
}

// pricing gives the model that a request is charged as, and its tariff. A coding agent says which one
// it has used. That is taken unless the user has priced the job's own, or only the job's own has a price.
func (j *job) pricing(used jobs.Usage) (config.Choice, config.Tariff) {
	own, named := j.tariff(), j.choice()
	if own.Own || used.Bill.Model == "" {
		return j.choice(), own
	}
	named.Model.Name = used.Bill.Model
	tariff := j.set.options.Owner.Manifest().Settings.Tariff(named)
	if len(tariff.Price) == 0 && len(own.Price) > 0 {
		return j.choice(), own
	}
	return named, tariff
}

// meter is the jobs.Meter of a job whose model the controller calls.
type meter struct{ *job }

func (m meter) Admit() error {
	m.set.mu.Lock()
	defer m.set.mu.Unlock()
	return m.maySpend()
}

func (m meter) Charge(used jobs.Usage) {
	m.set.mu.Lock()
	defer m.set.mu.Unlock()
	m.charge(used)
	m.save(&store.Batch{})
}
