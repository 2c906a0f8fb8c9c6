package tomlflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
)

// takeSource finds the change that a step with from starts at. That is the
// run's change from now on, so it is there to take even if the step fails.
func (s *step) takeSource(ctx context.Context) error {
	if s.From == "" || s.AllowWrite && s.flow.takesTurns() { // the shared worktree holds that change already
		return nil
	}
	work := s.flow.passed[s.From]
	if len(work) == 0 {
		return failuref("from", "it works on the change of step %q, and none of that step's work passed", s.From)
	}
	source, err := s.combine(ctx, work)
	if err != nil {
		return err
	}
	canResolve := s.AllowWrite && s.Provider != string(jobs.DriverShell)
	if conflict := source.Err(); conflict != nil && !canResolve {
		failure := failuref(string(jobs.CodeConflict), "%v", conflict)
		failure.note(howToResolve(s.From) + " Have this step start from that one.")
		return failure
	}
	s.source, s.start = &source, source.Change
	if s.conflicted() {
		return nil
	}
	return s.flow.deliver(source, work)
}

// deliverEdits adds a step's own edits to the run's change, if the step started from that.
func (s *step) deliverEdits(ctx context.Context, passed []activity.Outcome) error {
	if s.source == nil || !s.AllowWrite {
		return nil
	}
	edited := func(job activity.Outcome) bool { return job.Change == nil || job.Change.Commit != s.start.Commit }
	if s.Provider == string(jobs.DriverShell) && !slices.ContainsFunc(passed, edited) {
		return nil // it was a test, and the change is still the work of those that made it
	}
	own, err := s.combine(ctx, passed)
	if err != nil {
		return err
	}
	conflict := own.Err()
	if conflict == nil {
		return s.flow.deliver(own, passed)
	}
	later := s.flow.steps[slices.Index(s.flow.steps, s)+1:]
	if slices.ContainsFunc(later, func(other *step) bool { return other.From != "" }) {
		return nil // that step decides the run's change
	}
	failure := failuref(string(jobs.CodeConflict), "%v", conflict)
	failure.note("So the run's change lacks this step's edits. " + howToResolve(s.Name))
	return failure
}

func howToResolve(step string) string {
	return fmt.Sprintf("To have a model resolve the conflicts, add a step with allow_write = true and from = %q, and resume the run.", step)
}

// combine merges some work. An error that does not end the run fails the step.
func (s *step) combine(ctx context.Context, work []activity.Outcome) (activity.Source, error) {
	source, err := s.flow.run.Combine(work)
	if err == nil || ctx.Err() != nil || errors.As(err, new(*activity.Pause)) {
		return source, err
	}
	return source, failuref(string(jobs.CodeOf(err)), "%v", err)
}

// deliver makes a source, which is the merge of some work, the workflow's change.
func (f *flow) deliver(source activity.Source, work []activity.Outcome) error {
	switch {
	case f.takesTurns(): // the shared worktree holds the work of every step
	case f.Deliver != nil:
		f.Deliver(work)
	default:
		return f.run.Deliver(source)
	}
	return nil
}

// conflicted reports whether the step starts at conflicts, which its workers have to resolve.
func (s *step) conflicted() bool { return s.source != nil && len(s.source.Conflicts) > 0 }
