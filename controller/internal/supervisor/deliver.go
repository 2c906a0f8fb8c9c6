package supervisor

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// Deliver implements activity.Merging.
func (r *record) Deliver(source activity.Source) error {
	if err := source.Err(); err != nil {
		return err
	}
	r.change(func(b *store.Batch) bool {
		r.run.Delivered = &store.Delivery{Change: *source.Change, Jobs: source.Jobs, Epoch: r.run.Epoch}
		b.Run(&r.run)
		return true
	})
	return nil
}

// settleDelivery decides, as a run ends, whether the change that it named as its result still counts. One from
// before a resume does, unless the run has now completed without naming any.
func settleDelivery(run *store.Run) {
	if run.Delivered != nil && run.Delivered.Epoch != run.Epoch && run.Status == api.Completed {
		run.Delivered = nil
	}
	if run.Delivered != nil {
		run.Weakened = run.Delivered.Change.Weakened // work that was not chosen is nobody's result
	}
}
