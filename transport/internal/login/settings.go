package login

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/internal/lazy"
)

// Host and user names reach ssh's command line, and a shell through the tokens
// of ProxyCommand and Match exec, so they hold nothing that either would act on.
var (
	validHost = lazy.Regexp(`^[\pL\pN_:][\pL\pN_.:%+/-]*$`)
	validUser = lazy.Regexp(`^([\pL\pN_.]([\pL\pN_.:%+/@=,#\\-]*[\pL\pN_.:%+/@=,#-])?)?$`)
	token     = lazy.Regexp(`%.|\$\{\w+\}`)
)

// defaultKeys are the key files that ssh tries unasked, the likeliest first.
var defaultKeys = []string{
	"~/.ssh/id_ed25519", "~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519_sk", "~/.ssh/id_ecdsa_sk",
}

// retiredKeys are further defaults of some versions of ssh, for types that no server takes any more.
var retiredKeys = []string{"~/.ssh/id_dsa", "~/.ssh/id_xmss"}

// settings is the user's SSH configuration for one endpoint.
type settings struct {
	alias   string
	given   Endpoint
	home    string
	program string              // the user's ssh; empty without one
	args    []string            // what selects these settings, but for the alias
	options map[string][]string // as `ssh -G` prints them
	learned map[string]string   // the values of tokens that only ssh knows
}

func resolve(ctx context.Context, ep Endpoint, auth Auth) (*settings, error) {
	switch {
	case !validHost().MatchString(ep.Host):
		return nil, fail(ErrNeedsPerson, "%q is not a host name; give a name, an address or an SSH alias", ep.Host)
	case !validUser().MatchString(ep.User):
		return nil, fail(ErrNeedsPerson, "%q is not a user name; give another, or set User in your SSH configuration", ep.User)
	case ep.Port < 0 || ep.Port > 65535:
		return nil, fail(ErrNeedsPerson, "%d is not a port; give one from 1 to 65535", ep.Port)
	}
	s := &settings{alias: ep.Host, given: ep, home: auth.getenv("HOME"), program: envlist.LookPath(auth.Env, "ssh")}
	if s.program == "" {
		if ep.SSHConfig != "" {
			return nil, fail(ErrNeedsPerson, "cannot read %s without ssh on PATH; install OpenSSH's client", ep.SSHConfig)
		}
		s.options = map[string][]string{
			"hostname":             {strings.ToLower(ep.Host)},
			"user":                 {cmp.Or(ep.User, account().Username, auth.getenv("USER"))},
			"port":                 {strconv.Itoa(cmp.Or(ep.Port, 22))},
			"identityfile":         defaultKeys,
			"userknownhostsfile":   {"~/.ssh/known_hosts"},
			"globalknownhostsfile": {"/etc/ssh/ssh_known_hosts"},
		}
		return s, nil
	}

	if config := s.configFile(ep); config != "" {
		s.args = append(s.args, "-F", config)
	}
	if ep.User != "" {
		s.args = append(s.args, "-l", ep.User)
	}
	if ep.Port != 0 {
		s.args = append(s.args, "-p", strconv.Itoa(ep.Port))
	}
	var err error
	s.options, err = s.dump(ctx, auth)
	if err != nil {
		return nil, err
	}
	if areDefaultKeys(s.options["identityfile"]) {
		s.options["identityfile"] = defaultKeys
	}
	return s, s.learnTokens(ctx, auth)
}

// areDefaultKeys reports whether files are what ssh lists when the configuration names no key.
func areDefaultKeys(files []string) bool {
	current := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return slices.Contains(retiredKeys, file) })
	return slices.Equal(slices.Sorted(slices.Values(current)), slices.Sorted(slices.Values(defaultKeys)))
}

// learnTokens asks ssh for %C and %j, if a key's path has one. What goes into
// %C differs between versions, and `ssh -G` expands tokens in a ControlPath.
func (s *settings) learnTokens(ctx context.Context, auth Auth) error {
	paths := strings.Join(slices.Concat(s.options["identityfile"], s.options["certificatefile"]), "\n")
	s.learned = map[string]string{}
	for _, name := range []string{"%C", "%j"} {
		if !slices.Contains(token().FindAllString(paths, -1), name) {
			continue
		}
		options, err := s.dump(ctx, auth, "-o", "ControlPath=/"+name)
		if err != nil {
			return err
		}
		s.learned[name] = strings.TrimPrefix(strings.Join(options["controlpath"], ""), "/")
	}
	return nil
}

// dump returns the options that `ssh -G` prints.
func (s *settings) dump(ctx context.Context, auth Auth, args ...string) (map[string][]string, error) {
	var stderr tail
	cmd := s.command(ctx, auth.Env, append(args, "-G")...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fail(ErrNeedsPerson, "cannot read the SSH configuration for %s: %s; fix it until `%s` works",
			s.alias, cmp.Or(stderr.String(), err.Error()), s.given.sshCommand("-G"))
	}
	options := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		options[name] = append(options[name], value)
	}
	return options, nil
}

// configFile is empty when ssh finds the right file itself. It looks in the
// account's home folder, so with another HOME it has to be told.
func (s *settings) configFile(ep Endpoint) string {
	if ep.SSHConfig != "" {
		return s.path(ep.SSHConfig)
	}
	if s.home != "" && filepath.Clean(s.home) == account().HomeDir {
		return ""
	}
	if file := s.path("~/.ssh/config"); exists(file) {
		return file
	}
	return os.DevNull
}

// command runs the user's ssh for this endpoint, away from any terminal.
func (s *settings) command(ctx context.Context, env []string, args ...string) *exec.Cmd {
	return command(ctx, env, s.program, slices.Concat(args, s.args, []string{"-T", "--", s.alias})...)
}

// get is empty for an option that is unset or "none".
func (s *settings) get(name string) string {
	if values := s.options[name]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

func (s *settings) on(name string) bool  { return s.get(name) == "yes" || s.get(name) == "true" }
func (s *settings) off(name string) bool { return s.get(name) == "no" || s.get(name) == "false" }

func (s *settings) hostPort() string { return net.JoinHostPort(s.get("hostname"), s.get("port")) }
func (s *settings) address() string  { return s.get("user") + "@" + s.hostPort() }

func (s *settings) connectTimeout() time.Duration {
	seconds, _ := strconv.Atoi(s.get("connecttimeout"))
	return time.Duration(seconds) * time.Second
}
