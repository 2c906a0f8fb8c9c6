package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

const maxFileSize = 1 << 20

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
	if err != nil {
		return decodeError(err, meta)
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
