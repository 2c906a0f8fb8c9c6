package tomlflow

import (
	"errors"
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// CheckGuard refuses a workflow that could never finish under the limit on a
// run's jobs, and warns of one whose retries might not.
func CheckGuard(workflow *spec.Workflow, cfg *config.Config) (warnings []string, err error) {
	worst, limit := workflow.WorstCase(), cfg.Limits.TOMLAgents
	if err := checkFits(workflow, cfg, worst); err != nil || worst <= limit {
		return nil, err
	}
	return []string{fmt.Sprintf(
		"with every retry it needs %d jobs, and the guard (limits.toml_agents) ends a run at %d: --max-agents %[1]d allows them all",
		worst, limit)}, nil
}

// CheckNested is the refusal of CheckGuard, for a workflow that a script calls.
func CheckNested(workflow *spec.Workflow, cfg *config.Config) error {
	return checkFits(workflow, cfg, enoughForScript(workflow, cfg))
}

// enoughForScript is a --max-agents that fits a nested workflow, and does not lower the script's own limit.
func enoughForScript(workflow *spec.Workflow, cfg *config.Config) int {
	return max(workflow.WorstCase(), cfg.Limits.ScriptAgents)
}

// checkFits refuses a workflow that needs more jobs than the limit even if nothing is tried again. enough is the limit to suggest.
func checkFits(workflow *spec.Workflow, cfg *config.Config, enough int) error {
	least, limit := workflow.LeastJobs(), cfg.Limits.TOMLAgents
	if least <= limit {
		return nil
	}
	return jobs.Errorf(jobs.CodeInvalid,
		"workflow %q needs at least %d jobs, and the guard (limits.toml_agents) allows %d a run: run it with --max-agents %d",
		workflow.Name, least, limit, enough)
}

// admit checks the limit on a run's jobs and its token budget before n more jobs. Jobs admitted
// together all run, even if the first of them spends the budget.
//
// An independent item is held only to the limit here. Items end in another order on a replay, and would
// see another sum spent, so the run checks the budget as each of their jobs starts. A stored job never starts.
func (s *step) admit(n int) error {
	if s.item != nil {
		return s.item.admit(s.flow)
	}
	if err := s.flow.charge(n); err != nil {
		return err
	}
	if pause := s.flow.run.CheckBudget(); pause != nil {
		return s.flow.overBudget(pause)
	}
	return nil
}

// charge counts n more jobs against the guard.
func (f *flow) charge(n int) error {
	m := f.run.Manifest()
	limit, enough := m.Settings.Limits.TOMLAgents, f.workflow.WorstCase()
	if f.agents.Add(int64(n)) <= int64(limit) {
		return nil
	}
	failure := failuref("agent_limit", "its next jobs would pass the guard (limits.toml_agents) of %d a run", limit)
	if f.Nested != "" {
		enough = enoughForScript(f.workflow, m.Settings)
	}
	failure.final = true
	failure.note(fmt.Sprintf("To go on, with room for every retry:\n  packetflow workflows resume %s --max-agents %d", m.Run, enough))
	return failure
}

// overBudget makes a failure of the pause for a spent budget, and leaves any other
// error as it is. In a nested workflow the budget is the script's, and scripts pause.
func (f *flow) overBudget(err error) error {
	if pause, ok := errors.AsType[*activity.Pause](err); ok && pause.Kind == "budget" && f.Nested == "" {
		return &stepFailure{Failure: pause.Failure, final: true}
	}
	return err
}
