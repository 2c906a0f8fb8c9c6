package supervisor

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
)

// watchPace gathers a burst of changes into one update. An update costs both
// ends a pass over all jobs, so a run with many is shown less often.
func watchPace(agents int) time.Duration {
	return min(40*time.Millisecond+time.Duration(agents)*200*time.Microsecond, time.Second)
}

// heartbeat is the longest time between updates, so that a watcher knows how old its last one is.
const heartbeat = time.Minute

// Watch sends a run until it has ended, each time with only the jobs and log lines
// that are new or changed. It goes on through a hand-off. attended says that a
// person can answer the run's questions meanwhile.
func (g *Group) Watch(
	ctx context.Context, id string, seen snapshot.Cursor, attended bool, send func(snapshot.State, snapshot.Cursor) error,
) error {
	for ctx.Err() == nil {
		run, _, err := g.Find(id)
		if err != nil {
			return err
		}
		if run != nil {
			if ended, err := watch(ctx, run, seen, attended, send); ended || err != nil {
				return err
			}
			continue
		}
		state, err := g.State(id)
		if err != nil {
			return err
		}
		if state.Status != api.Running { // it may just have been resumed
			return send(state, snapshot.Cursor{})
		}
	}
	return context.Cause(ctx)
}

// watch sends one Run or Stub until that is done. ended is false if the run goes on in another.
func watch(
	ctx context.Context, run Live, seen snapshot.Cursor, attended bool, send func(snapshot.State, snapshot.Cursor) error,
) (ended bool, _ error) {
	if attended {
		defer run.Attend()()
	}
	for ctx.Err() == nil {
		over := closed(run.Done())
		state, now, changed := run.Since(seen)
		if over && state.Status == api.Running {
			break // a hand-off has detached it, so Watch looks it up again
		}
		if err := send(state, now); err != nil || state.Status != api.Running {
			return true, err
		}
		seen = now
		pace := time.After(watchPace(state.Stats.Agents.Total))
		select {
		case <-changed:
		case <-run.Done():
		case <-time.After(heartbeat):
		case <-ctx.Done():
		}
		select {
		case <-pace:
		case <-run.Done():
		}
	}
	return false, nil
}

func closed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
