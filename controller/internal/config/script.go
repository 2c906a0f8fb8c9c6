package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/jobs"
)

// ScriptModel is what a script's name for a model comes to.
type ScriptModel struct {
	Choice
	// Unmapped says that the name is one of Claude's, which the run's provider
	// does not know, and so Choice is the run's own model.
	Unmapped bool `json:"unmapped,omitempty"`
}

// Script resolves the model option of agent(). run is the run's model, if it
// has one yet. find is called only where one is needed, so a script of
// commands needs none.
func (c *Config) Script(name string, run Choice, find func() (Choice, error)) (ScriptModel, error) {
	if c.Models[name] != "" || strings.Contains(name, "/") || slices.Contains(programs, name) {
		provider, model, err := c.split(cmp.Or(c.Models[name], name))
		if err != nil {
			return ScriptModel{}, err
		}
		choice, err := c.Step(provider, model, run)
		return ScriptModel{Choice: choice}, err
	}
	own, err := find()
	if err != nil || name == "" || name == "inherit" {
		return ScriptModel{Choice: own}, err
	}
	_, short := gateway.ClaudeAlias(name)
	speaksClaude := own.Driver == jobs.DriverClaude || (own.Gateway != nil && own.Gateway.API == jobs.APIAnthropic)
	if (short || strings.HasPrefix(name, "claude-")) && !speaksClaude {
		return ScriptModel{Choice: own, Unmapped: true}, nil
	}
	own.Model.Name = providerName(own.Gateway, name)
	return ScriptModel{Choice: own}, nil
}

// AllowModel says why a user's script may not use a choice, which it asked for
// by name. The run's own model is always allowed.
func (c *Config) AllowModel(name string, choice, run Choice) error {
	provider := choice.Model.Provider
	switch {
	case choice.String() == run.String():
		return nil
	case c.Policy.Models != nil:
		for _, entry := range []string{name, choice.String(), provider, provider + "/*"} {
			if slices.Contains(c.Policy.Models, entry) {
				return nil
			}
		}
		return fmt.Errorf("the model %q is not allowed: add it to policy.models in %s", choice, c.Path)
	}
	_, configured := c.Providers[provider]
	key := c.provider(provider).KeyEnv
	if configured || c.Models[name] != "" || provider == run.Model.Provider || slices.Contains(programs, provider) || c.hasKey(key) {
		return nil
	}
	advice := fmt.Sprintf("add %s to %s", providerTable(provider), c.Path)
	if key != "" {
		advice = fmt.Sprintf("export %s, or %s", key, advice)
	}
	return fmt.Errorf("the model %q is not allowed, because its provider is not set up: %s", choice, advice)
}

// Mentioned are the models, called by the controller, whose provider or name in
// [models] stands in quotes in a script's text. Only running it can tell for certain.
func (c *Config) Mentioned(text string) (choices []Choice) {
	quoted := func(name string) bool {
		return regexp.MustCompile("[\"'`]" + regexp.QuoteMeta(name) + "[\"'`/]").MatchString(text)
	}
	var named []string
	for _, alias := range slices.Sorted(maps.Keys(c.Models)) {
		if quoted(alias) {
			named = append(named, c.Models[alias])
		}
	}
	for _, provider := range c.providerNames() {
		_, configured := c.Providers[provider]
		if (configured || c.hasKey(c.provider(provider).KeyEnv)) && quoted(provider) {
			named = append(named, provider+"/any")
		}
	}
	for _, name := range named {
		if choice, err := c.Default(name); err == nil && choice.Gateway != nil {
			choices = append(choices, choice)
		}
	}
	return choices
}
