package deputy

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs/route"
)

// Login is the user's environment on the computer, which may have keys of its own.
// It stands where a laptop's supervisor has its planner.
type Login struct {
	// Read asks the user's shell.
	Read func() []string
	// Captured, if set, is told of each environment that has been read.
	Captured func(config.Env)

	env atomic.Pointer[config.Env]
}

var _ supervisor.Planner = (*Login)(nil)

// Capture reads the environment anew, and returns it.
func (l *Login) Capture() config.Env {
	env := config.Env(l.Read())
	l.env.Store(&env)
	if l.Captured != nil {
		l.Captured(env)
	}
	return env
}

// Borrow gives a run the computer's own keys, less those that belong to another address there,
// and its own proxy and certificate authorities.
func (l *Login) Borrow(m *manifest.Manifest, _ config.Env) config.Env {
	env := *l.env.Load()
	theirs := m.Settings.For(m.Place.Computer.Name, env)
	return append(m.Settings.Borrow(env, theirs).Only(theirs.Shell.Keys), env.In(env.Get("HOME")).Only(route.Variables())...)
}

var errPlansNothing = errors.New("a deputy plans nothing: resume the run from your own machine")

// Finish is never needed, since a run is prepared before it is handed off.
func (*Login) Finish(_ context.Context, m manifest.Manifest, _ config.Env, _ func(string)) (manifest.Manifest, error) {
	return m, errPlansNothing
}

// Settings is never needed, since a run is not taken without them.
func (*Login) Settings(*manifest.Manifest, config.Env) (*config.Config, error) {
	return config.Defaults(""), errPlansNothing
}
