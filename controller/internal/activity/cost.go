package activity

import (
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func (j *job) choice() config.Choice {
	return config.Choice{Driver: j.task.Spec.Driver, Model: j.task.Spec.Model, Gateway: j.task.Gateway}
}

// tariff is that of a job that has not ended. The caller holds the lock.
func (j *job) tariff() config.Tariff {
	if j.priced == nil {
		j.priced = new(j.set.options.Owner.Manifest().Settings.Tariff(j.choice()))
	}
	return *j.priced
}

func (j *job) isCodingAgent() bool {
	return j.task.Spec.Driver != jobs.DriverModel && j.task.Spec.Driver != jobs.DriverShell
}

// charge adds a request's cost to the job's, and so fixes it. The caller holds the lock, and saves the job.
func (j *job) charge(used jobs.Usage) {
	s, tariff, before := j.set, j.tariff(), j.rec.Cost
	if !tariff.Own && used.Bill.Model != "" {
		named := j.choice()
		named.Model.Name = used.Bill.Model
		tariff = s.options.Owner.Manifest().Settings.Tariff(named)
	}
	amount, known := tariff.Price.Of(used)
	switch {
	case used.Bill.Total && tariff.Own:
	case used.Bill.Total:
		j.rec.Cost = store.Cost{Amount: amount, Known: known, Estimated: true}
	default:
		unsure := j.isCodingAgent() || used.Bill.Broken && !used.Bill.Stated
		j.rec.Cost = before.Plus(store.Cost{Amount: amount, Known: known, Estimated: unsure && !tariff.Price.Free()})
	}
	s.cost = (s.cost - before.Amount).Plus(j.rec.Cost.Amount)
	if !known && !used.Bill.Broken && !j.isCodingAgent() {
		s.uncounted = j.rec.Model
	}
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
