package supervisor

import (
	"errors"
	"log"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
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
			log.Printf("recovering run %s: %v", id, err)
			g.mu.Lock()
			g.stranded[id] = err
			g.mu.Unlock()
		}
	}
}

func (g *Group) recover(id string, env config.Env) (err error) {
	defer activity.Contain(&err)
	rec, err := g.options.Store.Run(id)
	if err != nil {
		return err
	}
	start := opening{State: State{Run: rec}, recovered: true}
	if err := errors.Join(start.loadProgress(g.options.Store), g.loadJobs(&start)); err != nil {
		return err
	}
	m := &start.Manifest
	if m.Settings == nil {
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

	reservation := g.newReservation(id, m.Reuse)
	reservation.Epoch = rec.Epoch
	mine := &seat{reuses: m.Reuse}
	mine.mu.Lock()
	defer mine.mu.Unlock()
	g.seats.try(id, mine, "")
	mine.run = g.launch(start, reservation)
	return nil
}

// Offer gives the runs what a later command has and they lack: a key after a
// restart, or an ssh-agent to log in with.
func (g *Group) Offer(env config.Env) {
	for _, run := range g.All() {
		if run.Holdup().On == api.OnLogin {
			run.link.Offer(env)
		}
		if run.keys.Patient {
			run.borrowKeys(g.options.Planner, env)
		}
	}
}

// borrowKeys takes the keys that the run once had or now waits for.
func (r *Run) borrowKeys(planner Planner, env config.Env) {
	m, own := r.record.Manifest(), r.keys.Env()
	names := slices.Clone(m.Settings.Shell.Keys)
	for _, service := range r.keys.Awaited() {
		names = append(names, service.KeyEnv)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return own.Get(name) != "" || env.Get(name) == "" })
	if len(names) == 0 {
		return
	}
	fit := planner.Borrow(&m, env)
	for _, name := range names {
		if key := fit.Get(name); key != "" {
			r.keys.Add(config.Env{name + "=" + key})
		}
	}
}
