package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Policy is what jobs and user scripts may do.
type Policy struct {
	Permissions
	// AskTimeout is how long a question waits with nobody there to answer.
	AskTimeout Duration `toml:"ask_timeout"`
	// Tools, Skills and Models are what a user's script may name. Nil Tools
	// are the built-in ones, and nil Models those of the providers set up.
	Tools  []string `toml:"tools"`
	Skills []string `toml:"skills"`
	Models []string `toml:"models"`
}

// Permissions is the part of the policy that a computer may have too.
type Permissions struct {
	Shell      jobs.Permission `toml:"shell"`
	Write      jobs.Permission `toml:"write"`
	Network    jobs.Permission `toml:"network"`
	Unconfined jobs.Permission `toml:"unconfined"`
	Writable   []string        `toml:"writable"`
}

// strictness orders the permissions. An unset one yields to any other.
var strictness = []jobs.Permission{"", jobs.Allow, jobs.Ask, jobs.Deny}

func (p Permissions) check() error {
	for _, value := range []jobs.Permission{p.Shell, p.Write, p.Network, p.Unconfined} {
		if !slices.Contains(strictness, value) {
			return fmt.Errorf("%q is not a permission: %s", value, Suggest(string(value), []string{"allow", "ask", "deny"}))
		}
	}
	for _, dir := range p.Writable {
		if !path.IsAbs(dir) && !strings.HasPrefix(dir, "~/") {
			return fmt.Errorf("writable: %q must start with / or ~/", dir)
		}
	}
	return nil
}

// Permissions is what a job may do on a computer: the stricter of the global
// setting and the computer's, else the default. A job that is interactive
// works in the real checkout, and so asks by default.
func (c *Config) Permissions(computer string, interactive bool) jobs.Permissions {
	global, own := c.Policy.Permissions, c.Computers[computer].Policy
	write, unconfined := jobs.Allow, jobs.Deny
	if interactive {
		write, unconfined = jobs.Ask, jobs.Ask
	}
	return jobs.Permissions{
		Shell:      stricter(global.Shell, own.Shell, jobs.Allow),
		Write:      stricter(global.Write, own.Write, write),
		Network:    stricter(global.Network, own.Network, jobs.Allow),
		Unconfined: stricter(global.Unconfined, own.Unconfined, unconfined),
		Writable:   slices.Concat(global.Writable, own.Writable),
	}
}

func stricter(a, b, unset jobs.Permission) jobs.Permission {
	if rank := max(slices.Index(strictness, a), slices.Index(strictness, b)); rank > 0 {
		return strictness[rank]
	}
	return unset
}

// Env is the user's environment, as NAME=value pairs.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, pair := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// JobEnv is the environment of jobs on a computer. Local jobs get the user's
// own, less the keys that only the controller needs; no command sees any key.
func (c *Config) JobEnv(computer string, local bool, user Env) jobs.Env {
	var env jobs.Env
	var readThere []string
	for _, name := range c.providerNames() {
		if p := c.provider(name, nil); p.KeyEnv != "" {
			env.Hide = append(env.Hide, p.KeyEnv)
			if p.From == fromComputer {
				readThere = append(readThere, p.KeyEnv)
			}
		}
	}
	env.Hide = append(env.Hide, otherKeyVariables()...)
	slices.Sort(env.Hide)
	env.Hide = slices.Compact(env.Hide)

	own := c.Computers[computer].Env
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env.Set = append(env.Set, name+"="+own[name])
	}
	if local {
		env.Base = slices.DeleteFunc(slices.Clone(user), func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return slices.Contains(env.Hide, name) && !slices.Contains(readThere, name)
		})
	}
	return env
}
