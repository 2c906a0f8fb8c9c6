package jobs

import "math"

// Money is an amount in billionths of a US dollar, so that sums are exact.
type Money int64

const (
	// Dollar is one US dollar.
	Dollar Money = 1e9
	// MaxMoney bounds every amount, so that no sum of two overflows.
	MaxMoney = 1e9 * Dollar
)

// Dollars is the Money nearest to an amount of dollars, within zero and MaxMoney.
func Dollars(amount float64) Money {
	if amount > 0 {
		return Money(math.Round(min(amount*float64(Dollar), float64(MaxMoney))))
	}
	return 0
}

// USD is the amount in dollars.
func (m Money) USD() float64 { return float64(m) / float64(Dollar) }

// Plus adds an amount, which counts as zero if it is negative. The sum is at most MaxMoney.
func (m Money) Plus(more Money) Money { return min(m+min(max(more, 0), MaxMoney), MaxMoney) }

// Rates are dollars for a million tokens of each kind. Input is for those that no cache had a part in.
type Rates struct {
	// Over is how many tokens a request's input must exceed for these rates to apply.
	Over       int64   `json:"over,omitempty"`
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// Price is a model's rates, in rising order of Over. It is empty if they are not known.
type Price []Rates

// Of is what a request cost: the service's own figure, or else its tokens at this
// price. known is false without either, and if the service counted no tokens.
func (p Price) Of(u Usage) (cost Money, known bool) {
	if u.Bill.Stated {
		return cost.Plus(u.Bill.Amount), true
	}
	if len(p) == 0 {
		return 0, false
	}
	rates := p[0]
	for _, tier := range p[1:] {
		if u.Input/max(u.Requests, 1) > tier.Over {
			rates = tier
		}
	}
	at := func(tokens int64, rate float64) float64 { return float64(max(tokens, 0)) * rate / 1e6 }
	dollars := at(u.Input-u.CacheRead-u.CacheWrite, rates.Input) + at(u.Output, rates.Output) +
		at(u.CacheRead, rates.CacheRead) + at(u.CacheWrite, rates.CacheWrite)
	return Dollars(dollars), u.Total() > 0 || u.Bill.Broken || p.Free()
}

// Free reports whether the price is known to be zero.
func (p Price) Free() bool { return len(p) == 1 && p[0] == Rates{} }

// Bill is what is known of one request's cost, apart from its tokens.
type Bill struct {
	// Stated says that Amount is the service's own figure.
	Stated bool  `json:"stated,omitempty"`
	Amount Money `json:"amount,omitempty"`
	// Total says that Amount is a coding agent's figure for all of the job so far.
	Total bool `json:"total,omitempty"`
	// Broken says that the reply broke off, so the service may bill more tokens than it reported.
	Broken bool `json:"broken,omitempty"`
	// Model is the one that a coding agent says it used.
	Model string `json:"model,omitempty"`
}

// Meter sees each request that a Turn takes, retries and summaries too.
type Meter interface {
	// Admit is called just before a request, and must not block. Its error, which has CodeMaxCost, ends the turn.
	Admit() error
	// Charge is called after each request that the service accepted, however it ended.
	Charge(Usage)
}

// Allowance is what a job that calls its model itself may spend before it asks for more.
// It gives up what is left when it calls one of its AskedTools, since a subagent may need that.
type Allowance struct {
	Amount Money `json:"amount"`
	Price  Price `json:"price,omitempty"`
}
