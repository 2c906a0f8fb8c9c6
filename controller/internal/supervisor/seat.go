package supervisor

import (
	"context"
	"maps"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
)

// seat is the lock on one run: only its holder may change the run. A stop or a prune holds it for a moment, and a
// begin until the run has ended.
type seat struct {
	// reuses is an earlier run whose files this one needs, if any.
	reuses string

	// mu is held while a plan is stored and launched. So a stop either calls the planning off, or finds the run.
	mu   sync.Mutex
	live Live
	// callOff is set while a begin or a hand-off is being planned, and ends that.
	callOff context.CancelCauseFunc
}

// running is the seat's run, until that has ended. The seat may be nil.
func (s *seat) running() Live {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil || statusOf(s.live) != api.Running {
		return nil
	}
	return s.live
}

// statusOf is live.Record().Status, without the cost of summing a Run's statistics.
func statusOf(live Live) api.RunStatus {
	if run, ok := live.(*Run); ok {
		return run.record.current().Status
	}
	return live.Record().Status
}

// interrupt calls off the seat's planning, or else returns its run, if it has one.
func (s *seat) interrupt() Live {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callOff != nil {
		s.callOff(errStopped)
		return nil
	}
	return s.live
}

// seats holds the seats that are taken, by the ids of their runs.
type seats struct {
	// changed is fired when a seat is left or gets its run, and when a prune ends.
	changed activity.Signal

	mu   sync.Mutex
	held map[string]*seat
	// pruning marks the computers on which a prune is under way.
	pruning map[string]bool
}

func (all *seats) get(id string) *seat {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.held[id]
}

func (all *seats) all() map[string]*seat {
	all.mu.Lock()
	defer all.mu.Unlock()
	return maps.Clone(all.held)
}

// try takes a run's seat if it is free, and otherwise returns its holder. If computer is not empty, it also takes
// nothing while a prune is under way there, and the holder may then be nil.
func (all *seats) try(id string, mine *seat, computer string) (holder *seat, taken bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.held[id] != nil || all.pruning[computer] {
		return all.held[id], false
	}
	all.held[id] = mine
	return nil, true
}

// take is try, but waits for its turn. If the run is running, it takes nothing
// and returns the run with ErrRunning.
func (all *seats) take(ctx context.Context, id string, mine *seat, computer string) (Live, error) {
	for {
		changed := all.changed.Next()
		holder, taken := all.try(id, mine, computer)
		if taken {
			return nil, nil
		}
		if run := holder.running(); run != nil {
			return run, ErrRunning
		}
		if err := await(ctx, changed); err != nil {
			return nil, err
		}
	}
}

func (all *seats) leave(id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.held, id)
	all.changed.Fire()
}

// bar waits until no other prune is under way on a computer. From then until
// lift, no run that needs what earlier ones left there can begin.
func (all *seats) bar(ctx context.Context, computer string) (lift func(), _ error) {
	set := func(on bool) (changed bool) {
		all.mu.Lock()
		defer all.mu.Unlock()
		changed = all.pruning[computer] != on
		all.pruning[computer] = on
		return changed
	}
	for {
		changed := all.changed.Next()
		if set(true) {
			return func() {
				set(false)
				all.changed.Fire()
			}, nil
		}
		if err := await(ctx, changed); err != nil {
			return nil, err
		}
	}
}

// await waits until event is closed, and fails if ctx ends first.
func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
