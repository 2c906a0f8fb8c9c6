package manifest

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// CostCap is the most that the run may spend, over all its resumes. It is zero for no limit, and for a conversation.
func (m *Manifest) CostCap() jobs.Money {
	var dollars float64
	switch {
	case m.MaxCost != nil:
		dollars = *m.MaxCost
	case m.Settings != nil && m.TaskType == api.WorkflowParent:
		dollars = m.Settings.Limits.MaxCost
	}
	if dollars == 0 {
		return 0
	}
	return max(jobs.Dollars(dollars), 1) // a tiny cap must not round down to none
}
