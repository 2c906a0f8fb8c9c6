package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/jobs"
)

// Choice is a model, and how it is reached.
type Choice struct {
	Driver jobs.Driver `json:"driver"`
	Model  jobs.Model  `json:"model"`
	// Gateway is set when the controller makes the calls.
	Gateway *jobs.Endpoint `json:"gateway,omitempty"`
}

// String is the choice as PROVIDER/MODEL, or empty for the zero Choice.
func (c Choice) String() string {
	if c.Model.Provider == "" {
		return ""
	}
	return c.Model.Provider + "/" + c.Model.Name
}

// Default resolves the model that a run uses by default, as --model and default_model write it: a name
// from [models], PROVIDER/MODEL, or a provider alone.
func (c *Config) Default(text string) (Choice, error) {
	provider, model, err := c.split(cmp.Or(c.Models[text], text))
	if err != nil {
		return Choice{}, err
	}
	if provider == string(jobs.DriverShell) {
		return Choice{}, jobs.Errorf(jobs.CodeInvalid,
			`the shell provider cannot be a run's model, since prompts would run as commands: set provider = "shell" in the step`)
	}
	return c.choose(provider, model)
}

// Again gives an earlier choice the address that its provider has now, since
// today's key belongs there. A choice that takes no key stays as it is.
func (c *Config) Again(earlier Choice) (Choice, error) {
	endpoint := cmp.Or(earlier.Gateway, earlier.Model.Endpoint)
	if endpoint == nil || len(endpoint.KeyNames()) == 0 {
		return earlier, nil
	}
	return c.Step(earlier.Model.Provider, earlier.Model.Name, Choice{})
}

// split reads PROVIDER/MODEL. The model may have slashes of its own.
func (c *Config) split(text string) (provider, model string, err error) {
	provider, model, _ = strings.Cut(text, "/")
	return provider, model, c.checkKnown(provider)
}

func (c *Config) checkKnown(provider string) error {
	names := c.providerNames()
	if slices.Contains(names, provider) {
		return nil
	}
	return jobs.Errorf(jobs.CodeInvalid, "unknown provider %q: %s (a model is PROVIDER/MODEL, and more providers go in %s)",
		provider, Suggest(provider, names), c.Path)
}

// NeedsDefault reports whether Step would use the run's model.
func (c *Config) NeedsDefault(provider, model string) bool {
	provider, model = c.expand(provider, model)
	p := c.provider(provider)
	return provider == "" || (model == "" && p.driver() == jobs.DriverModel && p.defaultModel == "")
}

// expand finds the provider that a bare model name carries: by [models], or as
// the prefix of one that the user has set up. A preset's name is not enough,
// since a router's own models are named like "openai/gpt".
func (c *Config) expand(provider, model string) (string, string) {
	if provider != "" {
		return provider, model
	}
	if target, ok := c.Models[model]; ok {
		provider, model, _ = strings.Cut(target, "/")
		return provider, model
	}
	prefix, rest, found := strings.Cut(model, "/")
	if _, set := c.Providers[prefix]; found && set {
		return prefix, rest
	}
	return "", model
}

// Step resolves a TOML step's provider and model. What it leaves out comes
// from the run's model.
func (c *Config) Step(provider, model string, run Choice) (Choice, error) {
	provider, model = c.expand(provider, model)
	if provider != "" && provider != run.Model.Provider {
		if err := c.checkKnown(provider); err != nil {
			return Choice{}, err
		}
		choice, err := c.choose(provider, model)
		if err == nil && choice.Gateway != nil {
			err = CheckEndpoint(provider, *choice.Gateway) // a script's providers are not known before the start
		}
		return choice, cmp.Or(err, c.CheckReachable(choice))
	}
	if run.Model.Provider == "" {
		return Choice{}, c.ErrNoModel()
	}
	if model != "" {
		run.Model.Name = providerName(run.Gateway, model)
	}
	return run, nil
}

// ErrNoModel says that a job needs a model and none was found.
func (c *Config) ErrNoModel() error {
	return jobs.Errorf(jobs.CodeInvalid,
		"no model is set up: export a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or set default_model in %s; "+
			"`packetflow doctor` shows what it finds", c.Path)
}

func (c *Config) choose(provider, model string) (Choice, error) {
	p := c.provider(provider)
	choice := Choice{Driver: p.driver(), Model: jobs.Model{Provider: provider, Name: model, Command: p.Command}}
	switch choice.Driver {
	case jobs.DriverShell:
		choice.Model.Name = cmp.Or(model, "sh")
	case jobs.DriverModel:
		endpoint := &jobs.Endpoint{
			API: jobs.API(p.API), BaseURL: p.BaseURL, KeyEnv: p.KeyEnv, Concurrency: p.Concurrency,
			ContextWindow: p.ContextWindow, MaxOutput: p.MaxOutput, IdleTimeout: p.IdleTimeout.Duration,
			Headers: p.Headers.lines(), HeadersEnv: p.HeadersEnv.lines(),
		}
		if p.From == fromComputer {
			choice.Model.Endpoint = endpoint
		} else {
			choice.Gateway = endpoint
		}
		choice.Model.Name = providerName(choice.Gateway, cmp.Or(model, p.defaultModel))
		if choice.Model.Name == "" {
			return Choice{}, jobs.Errorf(jobs.CodeInvalid, "provider %q has no default model: name one, as in %s/MODEL", provider, provider)
		}
	default:
		choice.Model.Name = cmp.Or(model, "default")
	}
	return choice, nil
}

// providerName spells out Claude's short names where the API needs that.
func providerName(endpoint *jobs.Endpoint, model string) string {
	if full, ok := gateway.ClaudeAlias(model); ok && endpoint != nil && endpoint.API == jobs.APIAnthropic {
		return full
	}
	return model
}
