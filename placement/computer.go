// Package placement says which computer a run uses: it keeps the registry of
// computers, and one link to each.
package placement

import (
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport"
)

// LocalName names this machine.
const LocalName = "local"

const defaultStateDir = "~/.packetflow/agent"

// Computer is all that it takes to reach a computer. A run keeps its own copy,
// so later changes to the registry do not move it.
type Computer struct {
	Name string `json:"name"`
	// Host may be an alias from the user's SSH configuration, which also gives
	// User, Port and Identity where they are unset.
	Host string `json:"host,omitempty"`
	User string `json:"user,omitempty"`
	Port int    `json:"port,omitempty"`
	// Identity and SSHConfig are absolute paths on this machine.
	Identity  string `json:"identity,omitempty"`
	SSHConfig string `json:"ssh_config,omitempty"`
	// HostKey is the pinned key, in authorized_keys form.
	HostKey string `json:"host_key,omitempty"`
	// Root is the folder that runs work in. Without one, every run syncs.
	Root string `json:"root,omitempty"`
	// StateDir is the agent's folder, by default ~/.packetflow/agent.
	StateDir string `json:"state_dir,omitempty"`
	// Platform, such as linux/amd64, is what the computer had when it was added.
	Platform string `json:"platform,omitempty"`
	// Slurm holds sbatch options, as shell words. If it is set, Host is a login
	// host and the agent runs in an allocation.
	Slurm string `json:"slurm,omitempty"`
}

// IsLocal reports whether c is this machine.
func (c Computer) IsLocal() bool { return c.Host == "" && c.Name == LocalName }

// SameIdentity reports whether other is the same account and state folder on
// the same machine or allocation. The root and the way to log in may differ.
func (c Computer) SameIdentity(other Computer) bool {
	return c.Name == other.Name && c.Host == other.Host && c.User == other.User && c.Port == other.Port &&
		c.HostKey == other.HostKey && c.stateDir() == other.stateDir() && c.Slurm == other.Slurm
}

func (c Computer) stateDir() string {
	if c.StateDir == "" {
		return defaultStateDir
	}
	return c.StateDir
}

var validName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

func (c Computer) validate() error {
	switch {
	case strings.EqualFold(c.Name, LocalName):
		return invalid("the name %q always means this machine: choose another", c.Name)
	case !validName().MatchString(c.Name):
		return invalid("%q cannot name a computer: use up to 63 letters, digits, dots, dashes and underscores, "+
			"and start with a letter or digit", c.Name)
	case c.Host == "" || c.Host[0] == '-' || strings.ContainsFunc(c.Host, unicode.IsSpace):
		return invalid("%q is not a host: give a name, an address or an alias from your SSH configuration", c.Host)
	case c.Port < 0 || c.Port > 65535:
		return invalid("%d is not a port: use 1 to 65535", c.Port)
	case strings.ContainsFunc(c.Host+c.User+c.Root+c.StateDir, unicode.IsControl):
		return invalid("the host, user, root and state folder of a computer cannot hold a line break or other control character")
	}
	for _, file := range []string{c.Identity, c.SSHConfig} {
		if file != "" && !filepath.IsAbs(file) {
			return invalid("give %q as an absolute path", file)
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return jobs.Errorf(jobs.CodeInvalid, format, args...)
}

// Fingerprint is the pinned key's, as ssh-keygen prints it. It is empty for the
// local computer.
func (c Computer) Fingerprint() string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(c.HostKey))
	if err != nil {
		return ""
	}
	return ssh.FingerprintSHA256(key)
}

func (c Computer) target() transport.Target {
	return transport.Target{
		Name: c.Name, Host: c.Host, User: c.User, Port: c.Port, Identity: c.Identity, SSHConfig: c.SSHConfig,
		HostKey: c.HostKey, StateDir: c.stateDir(), Platform: c.Platform, Slurm: c.Slurm,
	}
}
