package present

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
)

// dollars is an amount in cents, or in hundredths of one where cents would say too little.
func dollars(amount float64) string {
	switch {
	case amount >= 1:
		return fmt.Sprintf("$%.2f", amount)
	case amount > 0 && amount < 0.0001:
		return "<$0.0001"
	}
	return "$" + strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%.4f", amount), "0"), "0")
}

// Cost is a cost in few characters. A tilde marks an estimate.
func Cost(cost api.Cost) string {
	if !cost.CostUSD.Known {
		return "unknown"
	}
	return when(cost.CostEstimated, "~") + dollars(cost.CostUSD.Amount)
}

// CostColumn words the costs of one column with the same number of decimals, so that they can be
// compared at a glance. Add must be given every cost first.
type CostColumn struct{ hasDollars, hasPartsOfCents bool }

// Add makes room for a cost.
func (c *CostColumn) Add(cost api.Cost) {
	amount := cost.CostUSD.Amount
	c.hasDollars = c.hasDollars || amount >= 1
	c.hasPartsOfCents = c.hasPartsOfCents || len(dollars(amount)) > len("$0.00")
}

// Cell is Cost with the column's decimals.
func (c CostColumn) Cell(cost api.Cost) string {
	decimals, least := 2, 0.01
	if c.hasPartsOfCents && !c.hasDollars {
		decimals, least = 4, 0.0001
	}
	estimate := when(cost.CostEstimated, "~")
	switch amount := cost.CostUSD.Amount; {
	case !cost.CostUSD.Known:
		return Cost(cost)
	case amount > 0 && amount < least:
		return fmt.Sprintf("%s<$%.*f", estimate, decimals, least)
	default:
		return fmt.Sprintf("%s$%.*f", estimate, decimals, amount)
	}
}

// RunCost is what a run has cost, against its cap. It is empty for a run with no cap that has used no model.
func RunCost(stats api.Stats) string {
	switch {
	case !stats.CostUSD.Known:
		return when(stats.Tokens.Total > 0 || stats.ModelRequests > 0, "cost unknown")
	case stats.MaxCostUSD > 0:
		return Cost(stats.Cost) + " of " + dollars(stats.MaxCostUSD)
	}
	return when(stats.Tokens.Total > 0 || stats.CostUSD.Amount > 0, Cost(stats.Cost))
}

// CostInFull is a cost for a field of its own, with the cap if that is not zero.
func CostInFull(cost api.Cost, limit float64) string {
	amount := when(cost.CostUSD.Known, dollars(cost.CostUSD.Amount)+when(cost.CostEstimated, " (an estimate)"))
	return cmp.Or(amount, "unknown") + when(limit > 0, "; the cap is "+dollars(limit))
}
