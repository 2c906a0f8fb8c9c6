package model

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/packetflow/packetflow/jobs"
)

// statedCost is the part of a usage object in which OpenRouter gives a request's cost, in dollars.
// Other services put other things under the same names, so none of them may fail the reply.
type statedCost struct {
	Cost    json.RawMessage `json:"cost"`
	Details json.RawMessage `json:"cost_details"`
	OwnKey  json.RawMessage `json:"is_byok"`
}

func (c statedCost) bill() jobs.Bill {
	dollars, err := strconv.ParseFloat(string(c.Cost), 64)
	if err != nil || dollars < 0 {
		return jobs.Bill{}
	}
	// With the user's own key the cost is only OpenRouter's fee, and the provider bills the rest.
	if string(c.OwnKey) == "true" {
		var details struct {
			Upstream float64 `json:"upstream_inference_cost"`
		}
		if json.Unmarshal(c.Details, &details) != nil || details.Upstream <= 0 {
			return jobs.Bill{}
		}
		dollars += details.Upstream
	}
	return jobs.Bill{Stated: true, Amount: jobs.Dollars(dollars)}
}

// admit asks a turn's meter, if it has one, for leave to make a request.
func admit(turn jobs.Turn) error {
	if turn.Meter == nil {
		return nil
	}
	return turn.Meter.Admit()
}

// charge tells a turn's meter, if it has one, of a request that the service accepted.
func charge(turn jobs.Turn, used jobs.Usage, err error) {
	if turn.Meter != nil {
		used.Bill.Broken = err != nil && (used.Total() == 0 || !errors.As(err, new(*cutOff)))
		turn.Meter.Charge(used)
	}
}
