package scriptflow

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/jobs"
)

// deliveries is what a run's scripts have said of its change. The flow's lock guards it.
type deliveries struct {
	// own is the last deliver() of the run's own script, and nested that of each other, by its call path.
	own    []activity.Outcome
	nested map[string][]activity.Outcome
	// builtOn is where the last agent() with `from` left the files, and builtAt its call's index.
	builtOn []activity.Outcome
	builtAt int
	// wroteShared says that an agent was let write in the shared worktree.
	wroteShared bool
}

// Deliver implements runner.Host. The choice takes effect when the run's script
// ends, so it need not be awaited. A script that does await it can catch a conflict.
func (s *script) Deliver(ctx context.Context, call runner.Call) (runner.Wait, error) {
	work, err := s.changesOf("the argument", call.Subject, false)
	if err == nil && call.Options != nil {
		err = refusef(kindInvalid, "it takes one argument: put several handles in an array")
	}
	if err != nil {
		return nil, s.fatal("deliver", call, err)
	}
	s.mu.Lock()
	if s.outer == nil {
		s.delivered.own = work
	} else {
		s.delivered.nested[s.outer.Path] = work
	}
	s.mu.Unlock()
	return func() (json.RawMessage, error) {
		source, err := s.combine(ctx, work)
		if err == nil {
			err = source.Err()
		}
		return nil, err
	}, nil
}

// noteBuiltOn keeps what an ended agent() call with `from` would make the run's change.
// Calls in a fan-out have no last one, so they do not count.
func (s *script) noteBuiltOn(call runner.Call, from []activity.Outcome, outcome activity.Outcome) {
	if from == nil || s.outer != nil || strings.Contains(call.Path, "/") {
		return
	}
	if outcome.Status == jobs.Completed && outcome.Change != nil {
		from = []activity.Outcome{outcome}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if call.Index >= s.delivered.builtAt {
		s.delivered.builtOn, s.delivered.builtAt = from, call.Index
	}
}

// chosen is the work that the scripts have delivered. The run's own has the last
// word. If it says nothing, no nested script's work is dropped for another's.
func (d *deliveries) chosen() (work []activity.Outcome) {
	if d.own != nil {
		return d.own
	}
	for _, path := range slices.Sorted(maps.Keys(d.nested)) {
		work = append(work, d.nested[path]...)
	}
	return work
}

// settleDelivery gives the run its change, once its script has ended.
func (f *flow) settleDelivery(ctx context.Context, succeeded bool) error {
	f.mu.Lock()
	work, builtOn, wroteShared := f.delivered.chosen(), f.delivered.builtOn, f.delivered.wroteShared
	f.mu.Unlock()
	named := work != nil
	if !named && succeeded {
		work = builtOn
	}
	if work == nil {
		return nil
	}
	source, err := f.combine(ctx, work)
	if err != nil {
		return err
	}
	if source.Err() != nil && !named {
		return nil // the script was told of the conflict, and has gone on
	}
	if err := f.run.Deliver(source); err != nil {
		const advice = `Give them as from to an agent with isolation: "worktree", and deliver its handle`
		return &api.Failure{Kind: string(jobs.CodeOf(err)), Message: fmt.Sprintf("nothing is delivered, since %v. %s", err, advice)}
	}
	if wroteShared {
		f.run.Log("the run's change leaves out whatever agents wrote in the shared worktree")
	}
	return nil
}
