package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/prices"
	"github.com/packetflow/packetflow/jobs"
)

// Price is a [prices."PROVIDER/MODEL"] table, in dollars for a million tokens. A cache's rate defaults to Input.
type Price struct {
	Input      *float64 `toml:"input" json:"input"`
	Output     *float64 `toml:"output" json:"output"`
	CacheRead  *float64 `toml:"cache_read" json:"cache_read,omitzero"`
	CacheWrite *float64 `toml:"cache_write" json:"cache_write,omitzero"`
}

// IsAmount reports whether a number can be an amount of dollars. NaN cannot.
func IsAmount(dollars float64) bool { return dollars >= 0 && dollars <= jobs.MaxMoney.USD() }

func (c *Config) checkPrices() error {
	if !IsAmount(c.Limits.MaxCost) {
		return errors.New("limits: max_cost must be dollars from 0 to a billion, such as 20 or 0.50; 0 means no limit")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Prices)) {
		if err := c.checkPrice(name); err != nil {
			return fmt.Errorf("prices.%q: %w", name, err)
		}
	}
	return nil
}

func (c *Config) checkPrice(name string) error {
	provider, model, err := c.split(name)
	p := c.Prices[name]
	switch {
	case model == "":
		return errors.New(`name a model with its provider, as in [prices."box/qwen3-coder"]`)
	case err != nil:
		return err
	case provider == string(jobs.DriverShell):
		return errors.New("a command has no price")
	case p.Input == nil || p.Output == nil:
		return errors.New("give both input and output, in dollars for a million tokens")
	}
	for _, rate := range []*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite} {
		if rate != nil && !IsAmount(*rate) {
			return fmt.Errorf("%v is not a price: give dollars for a million tokens, such as 0.4", *rate)
		}
	}
	return nil
}

// Tariff is how the cost of a model's requests is found.
type Tariff struct {
	// Price is empty if it is not known, and Own says that it is from [prices].
	Price jobs.Price
	Own   bool
	// States says that the service is known to give a figure itself.
	States bool
}

// Known reports whether a cap on cost can be kept with it.
func (t Tariff) Known() bool { return len(t.Price) > 0 || t.States }

// Tariff finds a model's price in [prices], or else in the public list.
func (c *Config) Tariff(choice Choice) Tariff {
	endpoint := cmp.Or(choice.Gateway, choice.Model.Endpoint)
	for _, name := range append([]string{choice.String()}, slices.Sorted(maps.Keys(c.Prices))...) {
		p, set := c.Prices[name]
		provider, model, _ := strings.Cut(name, "/")
		if set && provider == choice.Model.Provider && providerName(choice.Gateway, model) == choice.Model.Name {
			rates := jobs.Rates{
				Input: *p.Input, Output: *p.Output, CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input),
			}
			return Tariff{Price: jobs.Price{rates}, Own: true}
		}
	}
	switch {
	case choice.Driver == jobs.DriverShell:
		return Tariff{Price: jobs.Price{{}}}
	case choice.Driver == jobs.DriverClaude:
		return Tariff{Price: prices.Of("anthropic", choice.Model.Name), States: true}
	case choice.Driver == jobs.DriverCodex:
		return Tariff{Price: prices.Of("openai", choice.Model.Name)}
	case endpoint == nil:
		return Tariff{}
	}
	return presetTariff(choice.Model, *endpoint)
}

// presetTariff goes by the address, since a gateway has its own prices under any
// name. Loopback alone does not make a model free: a gateway may listen there.
func presetTariff(model jobs.Model, endpoint jobs.Endpoint) Tariff {
	for _, preset := range gateway.Presets() {
		hosted := preset.Endpoint.KeyEnv != ""
		if hosted && sameHost(preset.Endpoint.BaseURL, endpoint.BaseURL) {
			return Tariff{Price: prices.Of(preset.Name, model.Name), States: preset.Name == "openrouter"}
		}
		// Ollama relays a model with a cloud tag to its paid service.
		relayed := strings.HasSuffix(model.Name, ":cloud") || strings.HasSuffix(model.Name, "-cloud")
		if !hosted && preset.Name == model.Provider && IsLoopback(endpoint.BaseURL) && !relayed {
			return Tariff{Price: jobs.Price{{}}}
		}
	}
	return Tariff{}
}

func sameHost(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	return errFirst == nil && errSecond == nil && strings.EqualFold(first.Host, second.Host)
}

// CheckPriced refuses models whose cost could not be held to a cap.
func (c *Config) CheckPriced(choices ...Choice) error {
	var names []string
	for _, choice := range choices {
		if !c.Tariff(choice).Known() && !slices.Contains(names, choice.String()) {
			names = append(names, choice.String())
		}
	}
	if names == nil {
		return nil
	}
	return c.Unpriced(names...)
}

// Unpriced says that a cap cannot be kept with these models, each a PROVIDER/MODEL, and gives the lines that would price them.
func (c *Config) Unpriced(names ...string) error {
	var tables strings.Builder
	for _, name := range names {
		fmt.Fprintf(&tables, "\n  [prices.%q]\n  input = DOLLARS\n  output = DOLLARS", name)
	}
	return jobs.Errorf(jobs.CodeInvalid, "the run's cost has a cap, and the price of %s is unknown. Lift the cap with --max-cost 0, "+
		"or add to %s what a million tokens cost (0 for a free model):%s", strings.Join(names, " and "), c.Path, tables.String())
}
