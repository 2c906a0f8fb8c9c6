package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Stats sums the jobs up, and gives each of the phases its time. Agents are
// the calls since the latest resume; the costs are those of every attempt.
func (s *Set) Stats(phases []store.Phase) store.Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := store.Stats{Tools: map[string]int{}, Cost: store.Cost{Known: true}}
	spans, now := map[string][]span{}, time.Now()
	for _, j := range s.jobs {
		rec := &j.rec
		if rec.Current(s.options.Epoch) {
			tally(&stats.Agents, rec)
			stats.Spent += rec.Usage.Total()
		}
		stats.Usage.Add(rec.Usage)
		stats.Cost = stats.Cost.Plus(rec.Cost)
		for name, n := range rec.Tools {
			stats.Tools[name] += n
		}
		stats.Permissions.Requests += rec.Permissions.Requests
		stats.Permissions.Denials += rec.Permissions.Denials
		if !rec.Started.IsZero() && !rec.Unseated {
			spans[rec.Phase] = append(spans[rec.Phase], span{rec.Started, cmp.Or(rec.Ended, now)})
		}
	}
	// The budget counts earlier attempts too, but after a restart only as the replay reaches them.
	stats.Spent = max(stats.Spent, s.spent)
	for _, phase := range phases {
		stats.Phases = append(stats.Phases, store.Phase{Title: phase.Title, DurationMS: covered(spans[phase.Title]).Milliseconds()})
	}
	return stats
}

func tally(agents *store.Agents, rec *store.Job) {
	agents.Total++
	if rec.Cached {
		agents.Cached++
	}
	if rec.Paused() {
		agents.Paused++
	}
	switch rec.Shown() {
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
			total += s.to.Sub(reached)
			reached = s.to
		}
	}
	return total
}
