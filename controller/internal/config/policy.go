package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Policy is what jobs and user scripts may do.
type Policy struct {
	Permissions
	// AskTimeout is how long a question waits with nobody there to answer.
	AskTimeout Duration `toml:"ask_timeout" json:"ask_timeout,omitzero"`
	// AskTimeoutSet says that the user chose it. Otherwise a handed-off run's question waits for good.
	AskTimeoutSet bool `toml:"-" json:"ask_timeout_set,omitzero"`
	// Tools, Skills and Models are what a user's script may name. Nil Tools
	// are the built-in ones, and nil Models those of the providers set up.
	Tools  []string `toml:"tools" json:"tools,omitzero"`
	Skills []string `toml:"skills" json:"skills,omitzero"`
	Models []string `toml:"models" json:"models,omitzero"`
}

// Permissions is the part of the policy that a computer may have too.
type Permissions struct {
	Shell      jobs.Permission `toml:"shell" json:"shell,omitzero"`
	Write      jobs.Permission `toml:"write" json:"write,omitzero"`
	Network    jobs.Permission `toml:"network" json:"network,omitzero"`
	Unconfined jobs.Permission `toml:"unconfined" json:"unconfined,omitzero"`
	Writable   []string        `toml:"writable" json:"writable,omitzero"`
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
