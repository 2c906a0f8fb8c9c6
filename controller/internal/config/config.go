// Package config reads config.toml, and answers what it means for a run:
// which model, which limits, which policy.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Config is config.toml with its defaults filled in. A run's manifest stores it
// as JSON, so those names are part of the state's format.
type Config struct {
	// Path is where the file is, or would be.
	Path string `toml:"-" json:"path"`
	// Shell is what the user's variables add. It is empty until For.
	Shell Shell `toml:"-" json:"shell,omitzero"`
	// Elsewhere says that the settings are used on another machine than the user's.
	Elsewhere bool `toml:"-" json:"elsewhere,omitzero"`

	DefaultModel string              `toml:"default_model" json:"default_model,omitzero"`
	Providers    map[string]Provider `toml:"providers" json:"providers,omitzero"`
	Models       map[string]string   `toml:"models" json:"models,omitzero"`
	Prices       map[string]Price    `toml:"prices" json:"prices,omitzero"`
	Limits       Limits              `toml:"limits" json:"limits,omitzero"`
	Policy       Policy              `toml:"policy" json:"policy,omitzero"`
	Computers    map[string]Computer `toml:"computers" json:"computers,omitzero"`
	Notify       Notify              `toml:"notify" json:"notify,omitzero"`
	MCP          map[string]Server   `toml:"mcp" json:"mcp,omitzero"`
}

// Limits bounds runs and jobs.
type Limits struct {
	ConcurrentJobs int      `toml:"concurrent_jobs" json:"concurrent_jobs,omitzero"`
	TOMLAgents     int      `toml:"toml_agents" json:"toml_agents,omitzero"`
	ScriptAgents   int      `toml:"script_agents" json:"script_agents,omitzero"`
	TokenBudget    int64    `toml:"token_budget" json:"token_budget,omitzero"`
	MaxCost        float64  `toml:"max_cost" json:"max_cost,omitzero"`
	MaxTurns       int      `toml:"max_turns" json:"max_turns,omitzero"`
	JobTimeout     Duration `toml:"job_timeout" json:"job_timeout,omitzero"`
	ScriptTimeout  Duration `toml:"script_timeout" json:"script_timeout,omitzero"`
	TranscriptDays int      `toml:"transcript_days" json:"transcript_days,omitzero"`
}

// Computer is the settings of one computer, or of "local".
type Computer struct {
	Env            map[string]string `toml:"env" json:"env,omitzero"`
	ConcurrentJobs int               `toml:"concurrent_jobs" json:"concurrent_jobs,omitzero"`
	Policy         Permissions       `toml:"policy" json:"policy,omitzero"`
	// HandOff and SendKey are the defaults of --hand-off and --send-key.
	HandOff bool `toml:"hand_off" json:"hand_off,omitzero"`
	SendKey bool `toml:"send_key" json:"send_key,omitzero"`
}

// Duration is written as text with a unit, such as "10m".
type Duration struct{ time.Duration }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	if err != nil || d.Duration < 0 {
		return fmt.Errorf("%q is not a duration: write it with a unit, such as \"90s\" or \"10m\"", text)
	}
	return nil
}

const maxFileSize = 1 << 20

// Defaults is the configuration of a home that has no config.toml.
func Defaults(home string) *Config {
	return &Config{
		Path: filepath.Join(home, "config.toml"),
		Limits: Limits{
			ConcurrentJobs: 16, TOMLAgents: 16, ScriptAgents: 1000, MaxTurns: jobs.DefaultMaxTurns,
			ScriptTimeout: Duration{24 * time.Hour}, TranscriptDays: 30,
		},
		Policy: Policy{AskTimeout: Duration{5 * time.Minute}},
	}
}

// Load reads config.toml in home. The file is optional.
func Load(home string) (*Config, error) {
	c := Defaults(home)
	if err := c.read(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, jobs.Errorf(jobs.CodeInvalid, "%s: %v", c.Path, err)
	}
	return c, nil
}

func (c *Config) read() error {
	if info, err := os.Stat(c.Path); err == nil && info.Size() > maxFileSize {
		return fmt.Errorf("the file is over the limit of %d bytes", maxFileSize)
	}
	data, err := os.ReadFile(c.Path)
	if err != nil {
		return err
	}
	text, err := spec.Text(data)
	if err != nil {
		return err
	}
	meta, err := toml.Decode(text, c)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok && strings.HasPrefix(syntax.LastKey, "notify") {
		// The parser's own words may quote the URL.
		return fmt.Errorf(`line %d is not valid TOML: under [notify], a value is in quotes, as in url = "https://ntfy.sh/TOPIC"`,
			syntax.Position.Line)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok && strings.Contains(syntax.LastKey, ".headers") {
		// They may quote a key too.
		return fmt.Errorf(`line %d is not valid: headers and headers_env are tables of text in quotes, as in headers = { x-team = "ml" }`,
			syntax.Position.Line)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok && serverEnvKey().MatchString(syntax.LastKey) {
		return fmt.Errorf(`line %d is not valid: env is a table of text in quotes, and a token is named in a list, as in env_from = ["TOKEN"]`,
			syntax.Position.Line)
	}
	if err != nil {
		return cmp.Or(misshapen(meta), errors.New(strings.TrimPrefix(err.Error(), "toml: ")))
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return unknownKey(unknown[0])
	}
	c.Policy.AskTimeoutSet = meta.IsDefined("policy", "ask_timeout")
	return c.check()
}

func (c *Config) check() error {
	l := c.Limits
	if min(l.ConcurrentJobs, l.TOMLAgents, l.ScriptAgents, l.MaxTurns) < 1 {
		return errors.New("limits: concurrent_jobs, toml_agents, script_agents and max_turns must each be at least 1")
	}
	if l.TokenBudget < 0 || l.TranscriptDays < 0 {
		return errors.New("limits: token_budget and transcript_days cannot be negative; 0 means no limit")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if err := c.checkProvider(name); err != nil {
			return fmt.Errorf("providers.%s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		if _, _, err := c.split(c.Models[name]); err != nil {
			return fmt.Errorf("models.%s: %w", name, err)
		}
	}
	if err := c.checkPrices(); err != nil {
		return err
	}
	if c.DefaultModel != "" {
		if _, err := c.Default(c.DefaultModel); err != nil {
			return fmt.Errorf("default_model: %w", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Computers)) {
		if err := c.Computers[name].check(); err != nil {
			return fmt.Errorf("computers.%s: %w", name, err)
		}
	}
	if err := c.Policy.check(); err != nil {
		return fmt.Errorf("policy: %w", err)
	}
	if c.Computers["local"].HandOff {
		return errors.New("computers.local: hand_off is for another computer")
	}
	if err := c.Notify.check(); err != nil {
		return fmt.Errorf("notify: %w", err)
	}
	return c.checkServers()
}

func (c Computer) check() error {
	if c.ConcurrentJobs < 0 {
		return errors.New("concurrent_jobs cannot be negative")
	}
	for name := range c.Env {
		if !variableName().MatchString(name) {
			return fmt.Errorf("env: %q is not a variable's name", name)
		}
	}
	return c.Policy.check()
}

// ConcurrentJobs is how many jobs may run at once on a computer.
func (c *Config) ConcurrentJobs(computer string) int {
	if own := c.Computers[computer].ConcurrentJobs; own > 0 {
		return own
	}
	return c.Limits.ConcurrentJobs
}

// unknownKey names a key that Config lacks, and the nearest one of its table.
func unknownKey(key toml.Key) error {
	if slices.Equal(key[:min(len(key), 3)], toml.Key{"providers", "llama", "cpp"}) {
		return fmt.Errorf("a name with a dot in it needs quotes: write %s", providerTable("llama.cpp"))
	}
	table := reflect.TypeFor[Config]()
	for _, part := range key {
		if table.Kind() == reflect.Map {
			table = table.Elem()
			continue
		}
		if table.Kind() != reflect.Struct {
			break
		}
		fields := map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(table) {
			if name := field.Tag.Get("toml"); name != "" && name != "-" {
				fields[name] = field.Type
			}
		}
		table = fields[part]
		if table != nil {
			continue
		}
		valid := slices.Sorted(maps.Keys(fields))
		if part == "default_model" {
			return fmt.Errorf("%s: default_model belongs to no table; make it the first line of the file", key)
		}
		if part == "api_key" {
			return fmt.Errorf("%s: keys are never stored; put it in a variable, and name that with api_key_env", key)
		}
		if part == "args" && key[0] == "mcp" {
			return fmt.Errorf("%s: the arguments go in command, after the program", key)
		}
		return fmt.Errorf("unknown key %s: %s", key, Suggest(part, valid))
	}
	return fmt.Errorf("unknown key %s", key)
}

// Suggest ends an error about an unknown word: the nearest valid one, or all.
func Suggest(word string, valid []string) string {
	if near := spec.Nearest(word, valid); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "expected one of " + strings.Join(valid, ", ")
}
