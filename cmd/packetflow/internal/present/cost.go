package present

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
)

// Dollars is an amount in cents, or in hundredths of one where cents would say too little.
func Dollars(amount float64) string {
	switch {
	case amount >= 1:
		return fmt.Sprintf("$%.2f", amount)
	case amount > 0 && amount < 0.0001:
		return "<$0.0001"
	}
	return "$" + strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%.4f", amount), "0"), "0")
}

// Cost is a cost for a column. A tilde marks an estimate.
func Cost(cost api.Cost) string {
	if !cost.CostUSD.Known {
		return "unknown"
	}
	return when(cost.CostEstimated, "~") + Dollars(cost.CostUSD.Amount)
}

// JobCost is what a job cost. It is empty for nothing, and if that is unknown.
func JobCost(job api.Job) string { return when(job.CostUSD.Amount > 0, Cost(job.Cost)) }

// RunCost is what a run has cost, against its cap. It is empty for a run with no cap that has used no model.
func RunCost(stats api.Stats) string {
	switch {
	case !stats.CostUSD.Known:
		return when(stats.Tokens.Total > 0 || stats.ModelRequests > 0, "cost unknown")
	case stats.MaxCostUSD > 0:
		return Cost(stats.Cost) + " of " + Dollars(stats.MaxCostUSD)
	}
	return when(stats.Tokens.Total > 0 || stats.CostUSD.Amount > 0, Cost(stats.Cost))
}

// CostInFull is a cost for a field of its own, with the cap if that is not zero.
func CostInFull(cost api.Cost, limit float64) string {
	amount := when(cost.CostUSD.Known, Dollars(cost.CostUSD.Amount)+when(cost.CostEstimated, " (an estimate)"))
	return cmp.Or(amount, "unknown") + when(limit > 0, "; the cap is "+Dollars(limit))
}
