package supervisor

import (
	"log"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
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
