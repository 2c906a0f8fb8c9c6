package scriptflow

import (
	"context"
	"errors"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/jobs/awake"
)

// admit counts n more calls against the run's limit. Cached and refused calls
// count too, so that a loop ends even if it costs nothing.
func (f *flow) admit(n int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls += n
	if f.calls > f.settings.Limits.ScriptAgents {
		return overLimit(f.run.Manifest(), f.calls)
	}
	return nil
}

// ExpectCalls implements runner.Host. It pauses now a run that might otherwise pause halfway through its work.
func (s *script) ExpectCalls(count, line int) error {
	s.mu.Lock()
	need, limit := s.calls+count, s.settings.Limits.ScriptAgents
	s.mu.Unlock()
	if need <= limit {
		return nil
	}
	return s.fatal("budget.expectCalls", runner.Call{Line: line}, refusef(kindLimit,
		"the run may need %d jobs, and its limit is %d. To go on:\n  packetflow workflows resume %s --max-agents %[1]d",
		need, limit, s.run.Manifest().Run))
}

// overLimit is the refusal of a run that needs at least so many calls. Only running on can tell how many more.
func overLimit(m manifest.Manifest, needed int) error {
	limit := m.Settings.Limits.ScriptAgents
	return refusef(kindLimit, "the run is over its limit of %d calls (limits.script_agents): look for an endless loop, "+
		"or go on with `packetflow workflows resume %s --max-agents %d`", limit, m.Run, max(needed, 2*limit))
}

// keepTime returns a context for the script. When the run's time is up, its
// jobs are stopped and the context ends. Time spent held up does not count.
func (f *flow) keepTime(parent context.Context) (ctx context.Context, stop func()) {
	limit := f.settings.Limits.ScriptTimeout.Duration
	late := activity.Pausef(kindTimeout,
		"the script has run for its limit of %s: resume it, or raise limits.script_timeout in %s", limit, f.settings.Path)
	ctx, stopClock := awake.Limit{Time: limit, Cause: late, Held: f.run.HeldUp}.Start(parent)
	return ctx, func() {
		stopClock()
		if errors.Is(context.Cause(ctx), late) {
			f.run.Halt(late)
			f.run.StopJobs()
		}
	}
}
