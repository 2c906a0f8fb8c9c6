package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

// Server is an [mcp.NAME] table: a program that speaks MCP on its standard streams, or an address.
type Server struct {
	Command []string `toml:"command" json:"command,omitzero"`
	// Env has values for the program, and EnvFrom names those that it gets from the user's shell.
	Env     map[string]string `toml:"env" json:"env,omitzero"`
	EnvFrom []string          `toml:"env_from" json:"env_from,omitzero"`

	URL string `toml:"url" json:"url,omitzero"`
	// HeadersEnv gives, for each header, the variable that holds its value.
	HeadersEnv Headers `toml:"headers_env" json:"headers_env,omitzero"`

	// Timeout bounds a call, and StartTimeout the time until the server has listed its tools. Zero is the default.
	Timeout      Duration `toml:"timeout" json:"timeout,omitzero"`
	StartTimeout Duration `toml:"start_timeout" json:"start_timeout,omitzero"`
}

// basicVariables are all that a server's program gets unasked: what it takes to run, and to reach the network.
var basicVariables = append(route.Variables(),
	"HOME", "PATH", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "NODE_EXTRA_CA_CERTS")

// IsStdio reports whether the server is a program on the user's machine.
func (s Server) IsStdio() bool { return s.URL == "" }

// Tokens names the server's variables that are treated as keys.
func (s Server) Tokens() []string {
	names := slices.AppendSeq(slices.Clone(s.EnvFrom), maps.Values(s.HeadersEnv))
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(basicVariables, name) })
	slices.Sort(names)
	return slices.Compact(names)
}

// Environment is the whole environment of the server's program.
func (s Server) Environment(user Env) Env {
	env := user.Only(slices.Concat(basicVariables, s.EnvFrom))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}

// address is where the server's tokens go.
func (s Server) address() string {
	if s.IsStdio() {
		return fmt.Sprintf("%q", s.Command)
	}
	return s.URL
}

// ServerNames lists the MCP servers, sorted.
func (c *Config) ServerNames() []string { return slices.Sorted(maps.Keys(c.MCP)) }

// tokenUses is the servers' part of keyUses.
func (c *Config) tokenUses() (uses []keyUse) {
	for _, name := range c.ServerNames() {
		for _, variable := range c.MCP[name].Tokens() {
			uses = append(uses, keyUse{variable: variable, address: c.MCP[name].address()})
		}
	}
	return uses
}

// CheckServerReachable refuses a server that only the user's machine can use, for a run that is handed off.
func (c *Config) CheckServerReachable(name string) error {
	switch server := c.MCP[name]; {
	case server.IsStdio():
		return jobs.Errorf(jobs.CodeInvalid, "the MCP server %q is a program on your machine, which a handed-off run cannot use", name)
	case c.Elsewhere && IsLoopback(server.URL):
		return jobs.Errorf(jobs.CodeInvalid,
			"the MCP server %q is at an address on your machine, which a handed-off run cannot reach", name)
	}
	return nil
}

// ForDeputy is the settings as a computer may have them. It runs no program of
// the user's machine, and so is not told of any, whose arguments may hold a password.
func (c *Config) ForDeputy() *Config {
	sent := *c
	sent.Notify.Command = nil
	sent.MCP = maps.Clone(c.MCP)
	for name, server := range sent.MCP {
		server.Command, server.Env = nil, nil // EnvFrom stays, so that its variables are hidden from jobs there too
		sent.MCP[name] = server
	}
	return &sent
}

// SendableKeys names the keys that the user has, less those that only a program on their machine takes.
func (c *Config) SendableKeys() []string {
	dialled := *c
	dialled.MCP = maps.Clone(c.MCP)
	maps.DeleteFunc(dialled.MCP, func(_ string, server Server) bool { return server.IsStdio() })
	var names []string
	for _, use := range dialled.keyUses() {
		if c.hasKey(use.variable) {
			names = append(names, use.variable)
		}
	}
	return names
}

// serverName has no two underscores together and none at an end, so a tool's whole name splits in one way only.
var serverName = lazy.Regexp(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`)

// reference is how other MCP clients name a variable in a value.
var reference = lazy.Regexp(`\$\{(env:)?\w+(:-.*)?\}|^\$[A-Z_]\w*$`)

func (c *Config) checkServers() error {
	for _, name := range c.ServerNames() {
		if !serverName().MatchString(name) {
			return fmt.Errorf("mcp: %q cannot be a server's name, which has letters, digits, - and single _ between them", name)
		}
		if err := c.MCP[name].check(); err != nil {
			return fmt.Errorf("mcp.%s: %w", name, err)
		}
	}
	return nil
}

// check repeats no value, since that may well be a token.
func (s Server) check() error {
	notVariable := func(name string) bool { return !variableName().MatchString(name) }
	switch {
	case (s.URL == "") == (len(s.Command) == 0):
		return errors.New(`give either a command, such as ["tracker-mcp", "--stdio"], or a url`)
	case slices.ContainsFunc(s.Tokens(), notVariable):
		return errors.New("env_from and headers_env take the names of variables, such as TRACKER_TOKEN, and not their values")
	case s.IsStdio() && s.Command[0] == "":
		return errors.New("command must begin with a program")
	case s.IsStdio() && len(s.HeadersEnv) > 0:
		return errors.New("headers_env is for a url; a command takes env_from")
	case s.IsStdio() && slices.ContainsFunc(slices.Collect(maps.Keys(s.Env)), notVariable):
		return errors.New("env has a key that is not a variable's name")
	case s.IsStdio() && slices.ContainsFunc(slices.Collect(maps.Values(s.Env)), reference().MatchString):
		return errors.New(`env's values are given as they are written: to pass a variable on, name it as in env_from = ["TOKEN"]`)
	case s.IsStdio():
		return nil
	case len(s.EnvFrom) > 0 || len(s.Env) > 0:
		return errors.New("env and env_from are for a command; a url takes headers_env")
	}
	if err := checkBaseURL(s.URL); err != nil {
		return fmt.Errorf("url %s", inServersWords.Replace(err.Error()))
	}
	return checkHeaders(nil, s.HeadersEnv)
}

// inServersWords adapts what checkBaseURL says of a provider.
var inServersWords = strings.NewReplacer("api_key_env or ", "", "api_key_env", "headers_env", "11434/v1", "3001/mcp")
