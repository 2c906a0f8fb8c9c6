package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const defaultTimeout = 20 * time.Second

// Dialer logs in, and remembers in memory what makes the next login quick and
// silent. The zero value is ready, and is safe for concurrent use.
type Dialer struct {
	// Timeout limits a login, leaving out the time that a person takes. When
	// zero it is the user's ConnectTimeout, or 20 seconds.
	Timeout time.Duration

	settings  memory[settingsKey, *settings]
	unlocked  memory[string, signer] // by the content of the key file
	passwords memory[string, string] // by address and host key
	lastKey   memory[string, string] // the public key that worked, by address
	delegated memory[*settings, bool]
}

type settingsKey struct {
	Endpoint
	home, path string
}

type memory[K comparable, V any] struct{ entries sync.Map }

func (m *memory[K, V]) get(key K) (V, bool) {
	stored, _ := m.entries.Load(key)
	value, ok := stored.(V)
	return value, ok
}

func (m *memory[K, V]) set(key K, value V) { m.entries.Store(key, value) }
func (m *memory[K, V]) forget(key K)       { m.entries.Delete(key) }

// Dial logs in to ep. The connection outlives ctx; the caller closes it.
func (d *Dialer) Dial(ctx context.Context, ep Endpoint, auth Auth) (*Conn, error) {
	return d.dial(ctx, ep, auth, route{})
}

func (d *Dialer) dial(ctx context.Context, ep Endpoint, auth Auth, via route) (*Conn, error) {
	key := settingsKey{ep, auth.getenv("HOME"), auth.getenv("PATH")}
	old, cached := d.settings.get(key)
	var failed error
	if cached {
		conn, err := d.login(ctx, ep, auth, old, via)
		if err == nil || ctx.Err() != nil {
			return conn, err
		}
		failed = err // perhaps because the configuration, or what Match sees, has changed
	}
	fresh, err := d.resolve(ctx, ep, auth)
	if err != nil {
		return nil, err
	}
	if cached && reflect.DeepEqual(old, fresh) {
		return nil, failed
	}
	d.settings.set(key, fresh)
	return d.login(ctx, ep, auth, fresh, via)
}

func (d *Dialer) resolve(ctx context.Context, ep Endpoint, auth Auth) (*settings, error) {
	limited, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	s, err := resolve(limited, ep, auth)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && limited.Err() != nil:
		return nil, fail(ErrNetwork, "`%s` did not finish; check the Match exec lines of your SSH configuration", ep.sshCommand("-G"))
	}
	return s, err
}

// attempt is one login to one host, which may take several connections.
type attempt struct {
	*settings
	dialer   *Dialer
	endpoint Endpoint
	auth     Auth
	via      route
	trust    *trust
	clock    *clock
	jump     *Conn // the last jump host, once it is logged in to

	mu    sync.Mutex // prompts of a program are relayed by another goroutine
	asked reentry

	unanswered  atomic.Pointer[error] // why a program's prompt got no answer
	established atomic.Bool           // the login worked, so the end of its context closes nothing
	finished    chan struct{}
	cleanup     []func() // run when the login ends, either way
}

func (d *Dialer) login(parent context.Context, ep Endpoint, auth Auth, s *settings, via route) (*Conn, error) {
	limit := cmp.Or(d.Timeout, s.connectTimeout(), defaultTimeout)
	ctx, clock := startClock(parent, limit)
	defer clock.stop()
	a := &attempt{settings: s, dialer: d, endpoint: ep, auth: auth, via: via, clock: clock, finished: make(chan struct{})}
	defer func() {
		close(a.finished)
		for _, clean := range a.cleanup {
			clean()
		}
	}()
	conn, err := a.run(ctx)
	if err != nil {
		a.closeJump()
		switch {
		case parent.Err() != nil:
			return nil, fmt.Errorf("logging in to %s: %w", s.address(), parent.Err())
		case a.unanswered.Load() != nil:
			return nil, *a.unanswered.Load()
		case ctx.Err() != nil:
			return nil, fail(ErrNetwork, "%s did not answer within %s; check that it is on and that `%s` works",
				s.hostPort(), limit, ep.sshCommand())
		}
		return nil, err
	}
	a.established.Store(true)
	conn.Address, conn.settings, conn.trust = s.address(), s, a.trust.reason
	conn.env = s.sessionEnv(auth)
	conn.HostKey, conn.Fingerprint = a.trust.accepted()
	a.took(conn.reentry)
	if a.jump != nil {
		a.took(a.jump.reentry)
	}
	a.mu.Lock()
	conn.reentry = a.asked
	a.mu.Unlock()
	release := conn.release
	conn.release = func() { a.closeJump(); release() }
	go func() {
		_ = conn.Wait()
		_ = conn.Close()
	}()
	return conn, nil
}

func (a *attempt) run(ctx context.Context) (conn *Conn, err error) {
	if a.trust, err = newTrust(a); err != nil {
		return nil, err
	}
	if delegated, _ := a.dialer.delegated.get(a.settings); !delegated && !a.onlyOpenSSHConnects() {
		conn, err = a.native(ctx)
		switch {
		case errors.Is(err, errUseMaster):
			return a.borrowMaster(ctx)
		case !errors.Is(err, errUseOpenSSH):
			return conn, err
		}
		a.closeJump()
	}
	conn, err = a.openSSH(ctx)
	a.dialer.delegated.set(a.settings, err == nil)
	return conn, err
}

func (a *attempt) closeJump() {
	if a.jump != nil {
		_ = a.jump.Close()
	}
}

// took notes what this login needed.
func (a *attempt) took(need reentry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.asked = max(a.asked, need)
}

// ask puts a question to the user with the clock stopped. what names the answer.
func (a *attempt) ask(ctx context.Context, what string, prompt Prompt) (string, error) {
	if a.auth.Prompt == nil {
		return "", fail(ErrNeedsPerson, "logging in to %s needs %s%s, or add a key to ssh-agent", a.address(), what, jobs.AdviseTerminal)
	}
	defer a.clock.pause()()
	prompt.Text = printable(prompt.Text)
	answer, err := a.auth.Prompt(ctx, prompt)
	if err != nil {
		return "", fail(ErrNeedsPerson, "logging in to %s needs %s (%v)%s", a.address(), what, err, jobs.AdviseTerminal)
	}
	return answer, nil
}
