package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// Provider is a [providers.NAME] table. One named after a preset overrides
// only what it sets.
type Provider struct {
	API           string   `toml:"api" json:"api,omitzero"`
	BaseURL       string   `toml:"base_url" json:"base_url,omitzero"`
	KeyEnv        string   `toml:"api_key_env" json:"api_key_env,omitzero"`
	From          string   `toml:"from" json:"from,omitzero"`
	Concurrency   int      `toml:"concurrency" json:"concurrency,omitzero"`
	ContextWindow int      `toml:"context_window" json:"context_window,omitzero"`
	MaxOutput     int      `toml:"max_output_tokens" json:"max_output_tokens,omitzero"`
	IdleTimeout   Duration `toml:"idle_timeout" json:"idle_timeout,omitzero"`
	Command       []string `toml:"command" json:"command,omitzero"`
	Headers       Headers  `toml:"headers" json:"headers,omitzero"`
	HeadersEnv    Headers  `toml:"headers_env" json:"headers_env,omitzero"`

	defaultModel string
}

const (
	fromController = "controller"
	fromComputer   = "computer"
)

// programs are the providers that are a program on the computer, and work without a [providers] table.
var programs = []string{string(jobs.DriverShell), string(jobs.DriverClaude), string(jobs.DriverCodex)}

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

// driver is what runs the provider's jobs.
func (p Provider) driver() jobs.Driver {
	if slices.Contains(programs, p.API) || p.API == string(jobs.DriverACP) {
		return jobs.Driver(p.API)
	}
	return jobs.DriverModel
}

// provider lays a table over its preset. API is empty for an unknown name.
func (c *Config) provider(name string) Provider {
	p := c.Providers[name]
	if slices.Contains(programs, name) {
		p.API = cmp.Or(p.API, name)
	}
	for _, preset := range gateway.Presets() {
		if preset.Name != name {
			continue
		}
		if p.From != fromComputer && preset.BaseURLEnv != "" {
			p.BaseURL = cmp.Or(p.BaseURL, c.Shell.BaseURLs.Get(preset.BaseURLEnv))
		}
		e := preset.Endpoint
		if p.HeadersEnv.hasCredential() {
			e.KeyEnv = "" // the header takes the usual key's place
		}
		p.API = cmp.Or(p.API, string(e.API))
		p.BaseURL = cmp.Or(p.BaseURL, e.BaseURL)
		p.KeyEnv = cmp.Or(p.KeyEnv, e.KeyEnv)
		p.ContextWindow = cmp.Or(p.ContextWindow, e.ContextWindow)
		p.MaxOutput = cmp.Or(p.MaxOutput, e.MaxOutput)
		p.Concurrency = cmp.Or(p.Concurrency, e.Concurrency)
		p.IdleTimeout.Duration = cmp.Or(p.IdleTimeout.Duration, e.IdleTimeout)
		p.defaultModel = preset.DefaultModel
	}
	return p
}

func (c *Config) providerNames() []string {
	names := slices.AppendSeq(slices.Clone(programs), maps.Keys(c.Providers))
	for _, preset := range gateway.Presets() {
		names = append(names, preset.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// otherKeyVariables hold providers' keys although no provider here names them.
func otherKeyVariables() []string {
	names := []string{"ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_API_KEY", "CODEX_API_KEY", "GOOGLE_API_KEY"}
	for _, preset := range gateway.Presets() {
		if preset.Endpoint.KeyEnv != "" {
			names = append(names, preset.Endpoint.KeyEnv)
		}
	}
	return names
}

func (c *Config) checkProvider(name string) error {
	p := c.provider(name)
	apis := []string{
		string(jobs.APIOpenAIChat), string(jobs.APIOpenAIResponses), string(jobs.APIAnthropic),
		string(jobs.DriverACP), string(jobs.DriverClaude), string(jobs.DriverCodex),
	}
	switch {
	case name == string(jobs.DriverShell) || strings.Contains(name, "/"):
		return errors.New("a provider cannot be named shell, or have a / in its name")
	case p.API == "":
		return fmt.Errorf("api is missing: %s", Suggest("", apis))
	case !slices.Contains(apis, p.API):
		return fmt.Errorf("unknown api %q: %s", p.API, Suggest(p.API, apis))
	case p.driver() != jobs.DriverModel:
		return p.checkProgram()
	}
	switch badURL := checkBaseURL(p.BaseURL); {
	case len(p.Command) > 0:
		return errors.New(`command needs api = "acp", "claude" or "codex"`)
	case badURL != nil:
		return fmt.Errorf("base_url %w", badURL)
	case p.KeyEnv != "" && !variableName().MatchString(p.KeyEnv):
		// The value is not repeated: it may well be the key itself.
		return errors.New("api_key_env must be the name of a variable, such as OPENAI_API_KEY, and not the key")
	case p.From != "" && p.From != fromController && p.From != fromComputer:
		return fmt.Errorf("unknown from %q: %s", p.From, Suggest(p.From, []string{fromController, fromComputer}))
	case p.From == fromComputer && p.API == string(jobs.APIAnthropic):
		return errors.New(`from = "computer" needs an OpenAI-compatible api; the controller makes Anthropic calls`)
	case min(p.Concurrency, p.ContextWindow, p.MaxOutput) < 0:
		return errors.New("concurrency, context_window and max_output_tokens cannot be negative")
	}
	return checkHeaders(p.Headers, p.HeadersEnv)
}

func (p Provider) checkProgram() error {
	switch {
	case p.driver() == jobs.DriverACP && len(p.Command) == 0:
		return errors.New(`api = "acp" needs a command, such as ["opencode", "acp"]`)
	case p.BaseURL != "" || p.KeyEnv != "" || p.From == fromController || len(p.Headers)+len(p.HeadersEnv) > 0 ||
		p.Concurrency != 0 || p.ContextWindow != 0 || p.MaxOutput != 0 || p.IdleTimeout.Duration != 0:
		return errors.New("a coding agent runs on the computer under its own login and settings, so it takes only api and command")
	}
	return nil
}

// providerTable is the heading of a provider's table, in which a name such as llama.cpp needs quotes.
func providerTable(name string) string { return "[" + toml.Key{"providers", name}.String() + "]" }
