package config

import (
	"errors"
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
	// Route has the variables that name a proxy and certificate authorities, without a proxy's login.
	Route Env `json:"route,omitempty"`
}

// For is the configuration as it holds on one computer, for a user with this environment.
func (c *Config) For(computer string, env Env) *Config {
	own := *c
	own.Computers = map[string]Computer{computer: c.Computers[computer]}
	own.Shell = Shell{Home: env.Get("HOME"), Route: env.storableRoute()}
	for _, name := range baseURLVariables() {
		if address := env.Get(name); address != "" {
			own.Shell.BaseURLs = append(own.Shell.BaseURLs, name+"="+storable(address))
		}
	}
	for _, use := range c.keyUses() {
		if env.Get(use.variable) != "" {
			own.Shell.Keys = append(own.Shell.Keys, use.variable)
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
	if errors.Is(checkBaseURL(address), errKeyInQuery) {
		return "http://invalid?key=hidden"
	}
	return "invalid"
}

func (c *Config) hasKey(variable string) bool { return slices.Contains(c.Shell.Keys, variable) }

// Borrow returns what a run with this configuration may take from the
// environment of a later command, whose own configuration is theirs. A key
// belongs to the address that it came with, so one that theirs would send
// anywhere else is left out. The run keeps its own proxy and certificate authorities.
func (c *Config) Borrow(env Env, theirs *Config) Env {
	unfit := slices.Concat(baseURLVariables(), unshared(c.keyUses(), theirs.keyUses()))
	return append(env.Without(unfit).WithRoute(c.Shell.Route), c.Shell.BaseURLs...)
}

// WithBaseURLs is a copy in which the variables that send a preset to another address are those of set.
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
	pinned.Headers, pinned.HeadersEnv = nil, nil // they are for today's address
	providers := map[string]Provider{}
	maps.Copy(providers, c.Providers)
	providers[name] = pinned
	c.Providers = providers
}
