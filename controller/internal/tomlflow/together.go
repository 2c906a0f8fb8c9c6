package tomlflow

import (
	"cmp"
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
)

// group is jobs that stand or fall together.
type group struct {
	pending  []activity.Pending
	outcomes []activity.Outcome
	endings  chan ending
	running  int
	// cause is the job that made the others end, and interrupted a stop or a pause of the run.
	cause       *ending
	interrupted error
}

type ending struct {
	index int
	activity.Outcome
	err error
}

// together runs jobs side by side, as many as max_parallel allows, and returns when
// all have ended. The first to fail cancels the others, and no more are started.
//
// A replay must make the very calls that were made before, since later steps read what those
// jobs left, but it hears of their ends in any order. So it goes by what is stored: a call that
// has a job is always made, and once such a job is known to have failed, no new one is started.
func (s *step) together(calls []activity.Call) ([]activity.Outcome, error) {
	g := group{endings: make(chan ending)}
	room := cmp.Or(s.MaxParallel, len(calls))
	doomed := false // a stored job has failed, though its end may not have been heard yet
	for _, call := range calls {
		var stored jobs.Status
		if room < len(calls) {
			stored = s.flow.run.Stored(call)
		}
		for stored == "" && g.running >= room && !doomed && g.goesOn() {
			g.await()
		}
		if g.interrupted == nil && (stored != "" || !doomed && g.goesOn()) {
			g.start(s.flow.run, call)
		}
		doomed = doomed || stored.Terminal() && stored != jobs.Completed
	}
	if s.item != nil {
		s.item.begun()
	}
	for g.running > 0 {
		g.await()
	}
	s.flow.produced.note(calls, g.outcomes)
	switch {
	case g.interrupted != nil:
		return nil, s.flow.overBudget(g.interrupted)
	case g.cause == nil:
		return g.outcomes, nil
	}
	failure := failuref(string(g.cause.Error.Code), "%s", g.cause.Error.Message)
	failure.Job = g.cause.Job
	failure.note(s.obstacles(g.cause.Outcome))
	if g.cause.Label != s.title() {
		failure.Message = g.cause.Label + ": " + failure.Message
	}
	return g.outcomes, failure
}

func (g *group) goesOn() bool { return g.cause == nil && g.interrupted == nil }

func (g *group) start(run Run, call activity.Call) {
	p, err := run.Start(call)
	if err != nil {
		g.interrupted = err
		return
	}
	if g.cause != nil {
		p.Cancel(g.reason())
	}
	index := len(g.pending)
	g.pending = append(g.pending, p)
	g.outcomes = append(g.outcomes, activity.Outcome{})
	g.running++
	go func() {
		outcome, err := p.Wait()
		g.endings <- ending{index, outcome, err}
	}()
}

// await takes the next job's end.
func (g *group) await() {
	e := <-g.endings
	g.outcomes[e.index] = e.Outcome
	g.running--
	switch {
	case e.err != nil:
		g.interrupted = e.err
	case e.Status == jobs.Completed:
	case g.cause == nil:
		g.cause = &e
		for _, p := range g.pending {
			p.Cancel(g.reason())
		}
	// A replay may see a cancelled sibling before the failure that caused it, and two failures in either order.
	case e.Status == jobs.Failed && (g.cause.Status == jobs.Cancelled || e.index < g.cause.index):
		g.cause = &e
	}
}

func (g *group) reason() string {
	return fmt.Sprintf("cancelled because %q did not complete", g.cause.Label)
}
