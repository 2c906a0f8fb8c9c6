package api

import "encoding/json"

// USD is an amount of US dollars. It is null in JSON unless it is Known.
type USD struct {
	Amount float64
	Known  bool
}

// MarshalJSON implements json.Marshaler.
func (u USD) MarshalJSON() ([]byte, error) {
	if !u.Known {
		return []byte("null"), nil
	}
	return json.Marshal(u.Amount)
}

// UnmarshalJSON implements json.Unmarshaler.
func (u *USD) UnmarshalJSON(data []byte) error {
	*u = USD{Known: string(data) != "null"}
	return json.Unmarshal(data, &u.Amount)
}

// Cost is the money that a job or a run has spent.
type Cost struct {
	// CostUSD is unknown if any request's price was.
	CostUSD USD `json:"cost_usd"`
	// CostEstimated says that the bill may differ: a coding agent spent some of it, or a reply broke off.
	CostEstimated bool `json:"cost_estimated,omitempty"`
}
