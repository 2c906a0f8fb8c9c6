// Package transport reaches the agent on a computer, and keeps reaching it: a
// Link starts or deploys the agent, notices a dead connection, and reconnects.
package transport

import (
	"context"

	"github.com/packetflow/packetflow/transport/internal/login"
)

// Phase is how far a link has got.
type Phase string

// The phases.
const (
	PhaseIdle         Phase = "idle"
	PhaseConnecting   Phase = "connecting"
	PhaseQueued       Phase = "queued" // waiting for a Slurm allocation
	PhaseUp           Phase = "up"
	PhaseReconnecting Phase = "reconnecting"
	PhaseNeedsLogin   Phase = "needs-login" // waiting for Connect or Offer
)

// State is a link's phase, with a line for the user on what it is doing or
// why it last failed.
type State struct {
	Phase  Phase  `json:"phase"`
	Detail string `json:"detail,omitempty"`
}

// Login is what a user brings to a connection. Any field may be unset.
type Login struct {
	// Env is the user's environment, for SSH_AUTH_SOCK, HOME and PATH. It is
	// held in memory only, and this process's own never stands in for it.
	Env []string
	// Prompt asks the user, and returns the answer.
	Prompt func(context.Context, Prompt) (string, error)
	// Notice tells the user of slow work, such as an upload.
	Notice func(string)
}

// Prompt is a question for the user. Its Kind is "host_key" (answered with yes
// or no), "passphrase", "password", "challenge", or "notice" (only shown).
type Prompt = login.Prompt

// State returns the link's state, and a channel that is closed when it changes.
func (l *Link) State() (State, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state, l.changed
}

// set changes the state. It requires l.mu.
func (l *Link) set(phase Phase, detail string) {
	if state := (State{Phase: phase, Detail: detail}); state != l.state {
		l.state = state
		l.announce()
	}
}

// announce wakes all who wait for a change. It requires l.mu.
func (l *Link) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}
