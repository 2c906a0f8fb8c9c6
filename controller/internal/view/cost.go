package view

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
)

func cost(c store.Cost) api.Cost {
	if !c.Known {
		return api.Cost{}
	}
	return api.Cost{CostUSD: api.USD{Amount: c.Amount.USD(), Known: true}, CostEstimated: c.Estimated}
}
