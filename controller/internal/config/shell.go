package config

import (
	"maps"
	"net/url"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/gateway"
)

// Shell is the part of a user's environment that decides a run's course. It
// holds no key and no password, so it may be stored.
type Shell struct {
	// Home is the folder of the user's own workflows.
	Home string `json:"home,omitempty"`
	// BaseURLs are the variables that send a preset elsewhere.
	BaseURLs Env `json:"base_urls,omitempty"`
	// Keys names the providers' key variables that are set.
	Keys []string `json:"keys,omitempty"`
}

// For is the configuration as it holds on one computer, for a user with this environment.
func (c *Config) For(computer string, env Env) *Config {
	own := *c
	own.Computers = map[string]Computer{computer: c.Computers[computer]}
	own.Shell = Shell{Home: env.Get("HOME")}
	for _, name := range baseURLVariables() {
		if address := env.Get(name); address != "" {
			own.Shell.BaseURLs = append(own.Shell.BaseURLs, name+"="+storable(address))
		}
	}
	for _, name := range c.providerNames() {
		if key := c.provider(name).KeyEnv; key != "" && env.Get(key) != "" {
			own.Shell.Keys = append(own.Shell.Keys, key)
		}
	}
	return &own
}

// storable replaces an address that may hold a password by one that
// checkBaseURL refuses for the same reason.
func storable(address string) string {
	if checkBaseURL(address) == nil {
		return address
	}
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		return "http://hidden@invalid"
	}
	return "invalid"
}

func (c *Config) hasKey(variable string) bool { return slices.Contains(c.Shell.Keys, variable) }

// Borrow returns what a run with this configuration may take from the
// environment of a later command, whose own configuration is theirs. A key
// belongs to the address that it came with, so one that theirs would send
// anywhere else is left out.
func (c *Config) Borrow(env Env, theirs *Config) Env {
	unfit := baseURLVariables()
	for _, name := range theirs.providerNames() {
		if p := theirs.provider(name); p.KeyEnv != "" && !c.sends(p.KeyEnv, p.BaseURL) {
			unfit = append(unfit, p.KeyEnv)
		}
	}
	for _, name := range c.providerNames() {
		if p := c.provider(name); p.KeyEnv != "" && !theirs.sends(p.KeyEnv, p.BaseURL) {
			unfit = append(unfit, p.KeyEnv)
		}
	}
	return append(env.Without(unfit), c.Shell.BaseURLs...)
}

// sends reports whether some provider takes the key in this variable to this address.
func (c *Config) sends(variable, address string) bool {
	return slices.ContainsFunc(c.providerNames(), func(name string) bool {
		p := c.provider(name)
		return p.KeyEnv == variable && p.BaseURL == address
	})
}

// WithBaseURLs has set in place of its own variables that send a preset elsewhere.
func (e Env) WithBaseURLs(set Env) Env {
	return append(e.Without(baseURLVariables()), set...)
}

func baseURLVariables() (names []string) {
	for _, preset := range gateway.Presets() {
		if preset.BaseURLEnv != "" {
			names = append(names, preset.BaseURLEnv)
		}
	}
	return names
}

// Pin sends a model's provider to the address that was stored with the model,
// whatever the file says today. It is for a run that has no stored settings.
func (c *Config) Pin(model Choice) {
	name := model.Model.Provider
	if model.Gateway == nil || c.provider(name).BaseURL == model.Gateway.BaseURL {
		return
	}
	pinned := c.Providers[name]
	pinned.API, pinned.BaseURL, pinned.KeyEnv = string(model.Gateway.API), model.Gateway.BaseURL, model.Gateway.KeyEnv
	providers := map[string]Provider{}
	maps.Copy(providers, c.Providers)
	providers[name] = pinned
	c.Providers = providers
}
