package scriptflow

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/internal/activity"
)

// admit counts n more calls against the run's limit. Cached and refused calls
// count too, so that a loop ends even if it costs nothing.
func (f *flow) admit(n int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.calls += n; f.calls > f.run.Config.Limits.ScriptAgents {
		return overLimit(f.run)
	}
	return nil
}

func overLimit(run *activity.Run) error {
	return refusef(kindLimit, "the run is over its limit of %d calls: look for an endless loop, or raise limits.script_agents in %s",
		run.Config.Limits.ScriptAgents, run.Config.Path)
}

// keepTime ends the script and its jobs when the run's time is up.
func (f *flow) keepTime(ctx context.Context, end context.CancelCauseFunc) {
	limit := f.run.Config.Limits.ScriptTimeout.Duration
	if limit == 0 || !elapse(ctx, limit, func() bool { return f.run.Waiting() != "" }) {
		return
	}
	pause := activity.Pausef(kindTimeout, "the script has run for its limit of %s: resume it, or raise limits.script_timeout in %s", limit, f.run.Config.Path)
	f.run.Halt(pause)
	end(pause)
	state, _, _ := f.run.Since(0)
	for _, job := range state.Jobs {
		if !job.Status.Terminal() {
			_, _ = f.run.StopJob(job.ID) // it is cancelled even if that cannot be stored
		}
	}
}

// elapse waits for limit to pass, not counting the time for which held is
// true, and reports false if ctx ended first. It counts ticks and reads no
// clock, so a machine that sleeps loses no time either.
func elapse(ctx context.Context, limit time.Duration, held func() bool) bool {
	step := min(max(limit/20, time.Millisecond), time.Second)
	tick := time.NewTicker(step)
	defer tick.Stop()
	for limit > 0 {
		select {
		case <-ctx.Done():
			return false
		case <-tick.C:
		}
		if !held() {
			limit -= step
		}
	}
	return true
}
