package supervisor

import (
	"log"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// Recover takes up the runs that the last controller left running. env is that
// of the command that woke this one. Call it once, before any other transition.
func (g *Group) Recover(env config.Env) {
	ids, err := g.options.Store.Active()
	if err != nil {
		log.Printf("recovering runs: %v", err)
	}
	for _, id := range ids {
		if err := g.recover(id, env); err != nil {
			g.strand(id, err)
			g.seats.leave(id) // a panic leaves it taken, and every transition would wait for it
		}
	}
}

func (g *Group) recover(id string, env config.Env) (err error) {
	defer activity.Contain(&err)
	start := opening{patient: true}
	if err := g.load(id, &start); err != nil {
		return err
	}
	m := &start.Manifest
	if m.Settings == nil && start.Handover == nil {
		// No new job may start under a policy other than the user's, so a fault pauses the run.
		m.Settings, start.fault = g.options.Planner.Settings(m, env)
		if start.fault == nil {
			var b store.Batch
			b.Manifest(m)
			g.options.Store.Write(&b)
		}
	}
	start.env = g.options.Planner.Borrow(m, env)
	g.options.Link(m.Place.Computer).Offer(env)

	reservation := g.newReservation(id, m.BuildsOn())
	reservation.Epoch = start.Epoch
	mine := &seat{reuses: m.BuildsOn()}
	mine.mu.Lock()
	defer mine.mu.Unlock()
	g.seats.try(id, mine, "")
	mine.live = g.launch(start, reservation)
	return nil
}

// load reads a running run as it is stored.
func (g *Group) load(id string, start *opening) (err error) {
	start.State, err = snapshot.Load(g.options.Store, id)
	if err == nil && start.Handover == nil {
		start.reusable, err = g.options.Store.Reusable(&start.Manifest)
	}
	return err
}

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

// missing are those of these keys, and of the ones that jobs wait for, that the run does not have.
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

// AddSecrets gives the run values for secrets that it lacks. They are the ones to wait for after another restart.
func (r *Run) AddSecrets(values config.Env) {
	r.record.amend(func(m *manifest.Manifest) { m.SetSecrets(values) })
	r.keys.Add(values)
}

// AddKeys gives a handed-off run keys that a laptop has sent.
func (r *Run) AddKeys(keys config.Env) { r.keys.Add(keys) }

// Env is the run's own environment, with its keys.
func (r *Run) Env() config.Env { return r.keys.Env() }
