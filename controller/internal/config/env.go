package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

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

// Names lists the variables.
func (e Env) Names() (names []string) {
	for _, pair := range e {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}

// Without is a copy that lacks the named variables.
func (e Env) Without(names []string) Env {
	return e.without(func(name string) bool { return slices.Contains(names, name) })
}

// Only is a copy that has those of the named variables that are set.
func (e Env) Only(names []string) (some Env) {
	for _, name := range names {
		if value := e.Get(name); value != "" {
			some = append(some, name+"="+value)
		}
	}
	return some
}

func (e Env) without(drop func(name string) bool) Env {
	return slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return drop(name)
	})
}

// JobEnv is the environment of jobs on a computer. Local jobs get the user's
// own, less the keys that only the controller needs; no command sees any key.
// secrets names more variables to hide: a command gets those only through jobs.Env.Secrets.
func (c *Config) JobEnv(computer string, local bool, user Env, secrets ...string) jobs.Env {
	env := jobs.Env{Hide: slices.Clone(secrets)}
	var readThere []string
	for _, use := range c.keyUses() {
		env.Hide = append(env.Hide, use.variable)
		if use.there {
			readThere = append(readThere, use.variable)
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
		env.Base = user.without(func(name string) bool { return slices.Contains(env.Hide, name) && !slices.Contains(readThere, name) })
	}
	return env
}
