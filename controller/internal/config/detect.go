package config

import (
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/jobs"
)

// Found is a model that a run can use without being told to.
type Found struct {
	Choice
	// From says how it was found.
	From string
	// Lines are those of config.toml that would make it the default.
	Lines string
}

func found(choice Choice, from string) Found {
	return Found{Choice: choice, From: from, Lines: fmt.Sprintf("default_model = %q", choice)}
}

// FromKeys finds the default model of each preset whose key the user's shell has.
func (c *Config) FromKeys() (all []Found) {
	for _, preset := range gateway.Presets() {
		choice, err := c.choose(preset.Name, "")
		if err == nil && choice.Gateway != nil && c.hasKeys(*choice.Gateway) {
			all = append(all, found(choice, choice.Gateway.KeyNames()[0]+" is set"))
		}
	}
	return all
}

// CodingAgents are those to look for on a computer. Each counts as found once it proves to be logged in there.
func (c *Config) CodingAgents(computer string) (all []Found) {
	for _, driver := range []jobs.Driver{jobs.DriverClaude, jobs.DriverCodex} {
		if choice, err := c.choose(string(driver), ""); err == nil && choice.Driver == driver {
			all = append(all, found(choice, fmt.Sprintf("%s is logged in on %s", driver, computer)))
		}
	}
	return all
}

// FromOllama is the first model of an Ollama, if there is one.
func (c *Config) FromOllama(server *jobs.Ollama, where string, onComputer bool) []Found {
	if server == nil || len(server.Models) == 0 {
		return nil
	}
	const name = "ollama"
	provider := c.Providers[name]
	provider.BaseURL, provider.From = server.BaseURL, fromController
	if onComputer {
		provider.From = fromComputer
	}
	choice, err := (&Config{Providers: map[string]Provider{name: provider}}).choose(name, server.Models[0])
	if err != nil {
		return nil
	}
	f := found(choice, "Ollama is running on "+where)
	f.Lines += fmt.Sprintf("\n[providers.%s]\nbase_url = %q\nfrom = %q", name, provider.BaseURL, provider.From)
	return []Found{f}
}
