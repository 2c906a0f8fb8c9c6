package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// stats sums the run up. Agents are the calls since the latest resume; the
// costs are those of every attempt.
func (r *Run) stats() api.Stats {
	now := cmp.Or(r.rec.Ended, time.Now())
	s := api.Stats{
		Tools: api.ToolCounts{ByName: map[string]int{}}, Budget: r.budget(), Phases: []api.Phase{},
		DurationMS: (r.rec.Before + now.Sub(r.rec.EpochBegan)).Milliseconds(), NullBranches: r.rec.Stats.NullBranches,
	}
	var usage jobs.Usage
	spans := map[string][]span{}
	for _, j := range r.jobs {
		rec := &j.rec
		if rec.Current(r.rec.Epoch) {
			tally(&s.Agents, rec)
		}
		usage.Add(rec.Usage)
		for name, n := range rec.Tools {
			s.Tools.ByName[name] += n
			s.Tools.Total += n
		}
		s.Permissions.Requests += rec.Permissions.Requests
		s.Permissions.Denials += rec.Permissions.Denials
		if !rec.Started.IsZero() {
			spans[rec.Phase] = append(spans[rec.Phase], span{rec.Started, cmp.Or(rec.Ended, now)})
		}
	}
	s.ModelRequests, s.Tokens = usage.Requests, store.Tokens(usage)
	for _, phase := range r.rec.Stats.Phases {
		s.Phases = append(s.Phases, api.Phase{Title: phase.Title, DurationMS: covered(spans[phase.Title]).Milliseconds()})
	}
	return s
}

func tally(agents *api.Agents, rec *store.Job) {
	agents.Total++
	if rec.Cached {
		agents.Cached++
	}
	switch rec.Status {
	case jobs.Queued:
		agents.Queued++
	case jobs.Running:
		agents.Running++
	case jobs.Completed:
		agents.Completed++
	case jobs.Cancelled:
		agents.Cancelled++
	case jobs.Failed, jobs.Lost:
		agents.Failed++
	}
}

type span struct{ from, to time.Time }

// covered is the time during which at least one span lasted.
func covered(spans []span) (total time.Duration) {
	slices.SortFunc(spans, func(a, b span) int { return a.from.Compare(b.from) })
	var reached time.Time
	for _, s := range spans {
		if s.from.After(reached) {
			reached = s.from
		}
		if s.to.After(reached) {
			total, reached = total+s.to.Sub(reached), s.to
		}
	}
	return total
}
