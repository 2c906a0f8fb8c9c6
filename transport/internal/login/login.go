// Package login opens an authenticated SSH connection to a computer whose host
// key is trusted, wherever the user's own `ssh HOST` would.
package login

import (
	"context"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/internal/envlist"
)

// Endpoint says where a computer is. What it leaves empty comes from the
// user's SSH configuration.
type Endpoint struct {
	// Name is the computer's name, for messages.
	Name string
	// Host is a name, an address or an alias.
	Host, User string
	Port       int
	// Identity and SSHConfig are paths, absolute or starting with ~/.
	Identity, SSHConfig string
	// HostKey is the pinned key in authorized_keys form. Without one, trust
	// comes from Fingerprint, else known_hosts, else the user's answer.
	HostKey     string
	Fingerprint string
}

// Auth is what the client lends to one login.
type Auth struct {
	// Env is the client's environment. This process's own is never used.
	Env []string
	// Prompt asks the user, and must return when ctx ends. It is nil when
	// nobody can answer.
	Prompt func(ctx context.Context, prompt Prompt) (string, error)
}

func (a Auth) getenv(name string) string { return envlist.Get(a.Env, name) }

// Prompt is a question for the user. Text holds no control character but newlines.
type Prompt struct {
	Kind   PromptKind
	Text   string
	Secret bool // the answer must not be shown
}

// PromptKind says what a Prompt asks for.
type PromptKind string

// The kinds of prompt.
const (
	PromptHostKey    PromptKind = "host_key" // answered with "yes" or "no"
	PromptPassphrase PromptKind = "passphrase"
	PromptPassword   PromptKind = "password"
	PromptChallenge  PromptKind = "challenge" // such as a one-time code
	PromptNotice     PromptKind = "notice"    // only shown; its answer is ignored
)

// Conn is a connection that is logged in.
type Conn struct {
	*ssh.Client
	// HostKey is the key that the host showed, in the form of Endpoint.HostKey.
	HostKey     string
	Fingerprint string
	// Address is user@host:port, with any alias resolved.
	Address string
	// Method says how it logged in, such as "key /home/me/.ssh/id_ed25519".
	Method string

	carrier  *counted
	settings *settings
	env      []variable // offered to each session
	trust    string     // why the host key is trusted
	reentry  reentry
	release  func() // ends the proxy or the ssh process under the connection
	closing  sync.Once
}

// reentry is what logging in again would take, from least to most.
type reentry int

const (
	unattended reentry = iota
	remembered         // a secret that only the Dialer holds
	borrowed           // the user's ControlMaster
	attended           // a person
)

// Received counts the bytes that have come from the host, SSH's own messages included.
func (c *Conn) Received() uint64 { return c.carrier.received.Load() }

// Close unblocks every read and ends any process that carried the connection.
func (c *Conn) Close() error {
	c.closing.Do(func() {
		// First, since closing a channel of a silent jump host would wait on it.
		c.release()
		_ = c.Client.Close()
	})
	return nil
}
