package config

import (
	"maps"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/prices"
	"github.com/packetflow/packetflow/jobs"
)

// KnownModels are the names for --model that the settings and the user's keys give, the likeliest first.
func (c *Config) KnownModels() (known []api.Model) {
	seen := map[string]bool{"": true}
	add := func(model api.Model) {
		if !seen[model.Name] {
			seen[model.Name] = true
			known = append(known, model)
		}
	}
	add(api.Model{Name: c.DefaultModel, About: "default_model"})
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		add(api.Model{Name: name, About: c.Models[name]})
	}
	for _, found := range c.FromKeys() {
		add(api.Model{Name: found.String(), About: found.From})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Prices)) {
		add(api.Model{Name: name, About: "from [prices]"})
	}
	for _, name := range c.providerNames() {
		_, configured := c.Providers[name]
		switch driver := c.provider(name).driver(); {
		case driver == jobs.DriverShell:
		case driver != jobs.DriverModel:
			add(api.Model{Name: name, About: "a coding agent"})
		case configured:
			add(api.Model{Name: name + "/", About: "from [providers]"})
		}
		for _, model := range prices.Models(name) {
			add(api.Model{Name: name + "/" + model, Listed: true})
		}
	}
	return known
}
