package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Prune lists what ended runs have left on a computer, and removes it if the
// request says so. It spares what any run that is not over still needs.
// remove is the computer's own prune, or its deputy's.
func (g *Group) Prune(
	ctx context.Context, computer placement.Computer, request jobs.Prune, remove func(context.Context, jobs.Prune) ([]jobs.Leftover, error),
) (leftovers []jobs.Leftover, err error) {
	g.prelude.wait()
	lift, err := g.seats.bar(ctx, g.computerKey(computer.Name))
	if err != nil {
		return nil, err
	}
	defer lift()
	// The reservations are listed before the runs that are needed. A run takes its seat before
	// it reserves, so no reservation in this list can be mistaken for that of a run which is over.
	link := g.options.Link(computer)
	reserved, err := link.Reserver().Reservations(ctx)
	if err != nil {
		return nil, err
	}
	neededBy, err := g.needed()
	if err != nil {
		return nil, err
	}
	needed := slices.Sorted(maps.Keys(neededBy))
	request.Keep = append(request.Keep, needed...)
	for _, r := range reserved {
		// The computer may not have heard that one of this controller's runs is over.
		if r.Owner == g.options.Store.ID() && !slices.Contains(needed, r.Run) {
			if err := link.Reserver().Unreserve(ctx, r); err != nil {
				return nil, err
			}
		}
	}
	if g.isDeputy() {
		ctx = g.life // a laptop that hangs up must not keep what was removed from being noted
	}
	leftovers, err = remove(ctx, request)
	for i, left := range leftovers {
		// The computer is told only which runs to keep, and not why.
		if by := neededBy[left.Run]; left.Kept == jobs.KeptNotOver && by != "" && by != left.Run {
			leftovers[i].Kept = "run " + by + " builds on it, and has yet to finish"
		}
	}
	return leftovers, errors.Join(err, g.notePruned(leftovers))
}

// BeforePrune does work in the background, for a minute at most. A prune that begins meanwhile waits for it.
func (g *Group) BeforePrune(work func(context.Context)) {
	g.prelude.RLock()
	g.background(func(ctx context.Context) {
		defer g.prelude.RUnlock()
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		work(ctx)
	})
}

// prelude is read-locked by each piece of work that a prune must wait for.
type prelude struct{ sync.RWMutex }

func (p *prelude) wait() {
	p.Lock()
	defer p.Unlock()
}

// needed finds the runs whose files a prune must keep: those that are running or paused, and all that they build
// on, through any chain of reuses. It maps each to a run that needs it, which for an unfinished run is itself.
func (g *Group) needed() (map[string]string, error) {
	neededBy := map[string]string{}
	need := func(id, by string) {
		if id != "" && neededBy[id] != id {
			neededBy[id] = by
		}
	}
	// The seats are read before the store, so a run that leaves its seat meanwhile is found in one or the other.
	for id, seat := range g.seats.all() {
		need(id, id)
		need(seat.reuses, id)
	}
	db := g.options.Store
	notOver := func(run store.Summary) bool { return run.Status == api.Running || run.Status == api.Paused }
	unfinished, err := db.Recent("", 0, func(run store.Summary) bool { return notOver(run) || neededBy[run.ID] != "" })
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, run := range unfinished {
		if notOver(run) {
			need(run.ID, run.ID)
		}
		by := neededBy[run.ID]
		for id := run.ID; id != "" && !seen[id]; {
			seen[id] = true
			need(id, by)
			rec, err := db.Run(id)
			if jobs.CodeOf(err) == jobs.CodeNotFound {
				break // it has expired, or is another controller's
			}
			if err != nil {
				return nil, err
			}
			if f := rec.Manifest.FollowUp; f != nil && f.Inputs != nil {
				need(f.Inputs.Run, by)
			}
			id = rec.Manifest.BuildsOn()
		}
	}
	return neededBy, nil
}

// notePruned keeps a resume or a reuse from trusting edits that have gone.
func (g *Group) notePruned(leftovers []jobs.Leftover) (err error) {
	lostOutputs := map[string]bool{}
	for _, left := range leftovers {
		if left.Removed {
			lostOutputs[left.Run] = lostOutputs[left.Run] || left.Kind == jobs.LeftoverOutputs
		}
	}
	for id, outputs := range lostOutputs {
		err = errors.Join(err, g.markPruned(id, outputs))
	}
	return err
}

func (g *Group) markPruned(id string, outputs bool) error {
	if _, err := g.seats.take(g.life, id, &seat{}, ""); err != nil {
		return fmt.Errorf("cannot note that run %s was pruned: %w", id, err)
	}
	defer g.seats.leave(id)
	rec, err := g.options.Store.Run(id)
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		return nil // the computer also holds the runs of other controllers
	}
	if err != nil {
		return err
	}
	rec.Pruned = true
	rec.OutputsPruned = rec.OutputsPruned || outputs
	var b store.Batch
	b.Run(&rec)
	g.options.Store.Write(&b).Hurry() // on a full disk it stays queued, and no run begins until it is stored
	return nil
}
