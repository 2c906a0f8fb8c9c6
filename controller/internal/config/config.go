// Package config reads config.toml, and answers what it means for a run:
// which model, which limits, which policy.
package config

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/packetflow/packetflow/jobs"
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

// ConcurrentJobs is how many jobs may run at once on a computer.
func (c *Config) ConcurrentJobs(computer string) int {
	if own := c.Computers[computer].ConcurrentJobs; own > 0 {
		return own
	}
	return c.Limits.ConcurrentJobs
}
