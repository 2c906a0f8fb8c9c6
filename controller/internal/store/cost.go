package store

import "github.com/packetflow/packetflow/jobs"

// Cost is the money that a job or a run has spent, at the prices of the time. The
// zero value, which the first release's records have, is an unknown cost.
type Cost struct {
	// Amount is all of it if Known, and otherwise the part that could be priced.
	Amount jobs.Money `json:"amount,omitempty"`
	Known  bool       `json:"known,omitempty"`
	// Estimated says that the bill may differ: a coding agent spent it, or a reply broke off.
	Estimated bool `json:"estimated,omitempty"`
}

// Plus is the sum of two costs.
func (c Cost) Plus(more Cost) Cost {
	return Cost{Amount: c.Amount.Plus(more.Amount), Known: c.Known && more.Known, Estimated: c.Estimated || more.Estimated}
}
