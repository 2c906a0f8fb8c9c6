package plan

import (
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// limitCost takes up a request's --max-cost. Without one the run keeps its own, or else follows limits.max_cost.
func (d *draft) limitCost(dollars *float64) error {
	if dollars != nil {
		if !config.IsAmount(*dollars) {
			return jobs.Errorf(jobs.CodeInvalid, "--max-cost is %v, and must be dollars from 0 to a billion; 0 means no limit", *dollars)
		}
		d.m.MaxCost = dollars
	}
	if earlier := d.claim.Earlier; earlier != nil && d.m.CostCap() > 0 && !earlier.Cost.Known && earlier.Stats.Usage.Requests > 0 {
		const partly = "the cost of some earlier requests is unknown, so only $%g of what the run has spent counts against its cap"
		d.m.Warnings = append(d.m.Warnings, fmt.Sprintf(partly, earlier.Cost.Amount.USD()))
	}
	return nil
}

// checkPriced refuses a run whose cap could not be kept with these models.
func (d *draft) checkPriced(choices []config.Choice) error {
	if d.m.CostCap() == 0 {
		return nil
	}
	return d.m.Settings.CheckPriced(choices...)
}
