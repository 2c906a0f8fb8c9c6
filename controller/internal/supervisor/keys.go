package supervisor

import (
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
)

// Offer gives the runs what a later command has and they lack: a key after a
// restart, or an ssh-agent to log in with.
func (g *Group) Offer(env config.Env) {
	g.options.Outbox.Offer(env)
	for _, run := range g.All() {
		run.Offer(env)
	}
}

// Offer implements Live.
func (r *Run) Offer(env config.Env) {
	if r.Holdup().On == api.OnLogin {
		r.link.Offer(env)
	}
	if !r.keys.Patient {
		return
	}
	m := r.record.Manifest()
	names := r.missing(slices.Concat(m.Settings.Shell.Keys, m.Settings.Shell.Route.Names(), m.SecretNames()))
	if len(env.Only(names)) > 0 {
		fit := r.group.options.Planner.Borrow(&m, env)
		r.keys.Add(fit.Only(slices.DeleteFunc(names, fit.Lacks)))
	}
}

// missing returns the variables that the run has no value for, among names and those that its jobs wait for.
func (r *Run) missing(names []string) []string {
	names, own := slices.Clone(names), r.keys.Env()
	for _, service := range r.keys.Awaited() {
		names = append(names, service.KeyEnv)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !own.Lacks(name) })
}

// Lacks names the keys and secrets that a handed-off run needs and does not have.
func (r *Run) Lacks() []string {
	m := r.record.Manifest()
	return r.missing(append(m.KeyNames(), m.SecretNames()...))
}

// AddSecrets gives the run values for secrets that it lacks. After another restart it waits for these values, and
// not for those that it began with.
func (r *Run) AddSecrets(values config.Env) {
	r.record.amend(func(m *manifest.Manifest) { m.SetSecrets(values) })
	r.keys.Add(values)
}

// AddKeys gives a handed-off run keys that a laptop has sent.
func (r *Run) AddKeys(keys config.Env) { r.keys.Add(keys) }

// Env is the run's own environment, with its keys.
func (r *Run) Env() config.Env { return r.keys.Env() }
