package tomlflow

import (
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Plan lists a workflow's steps.
func Plan(workflow *spec.Workflow) (steps []api.PlannedStep) {
	for _, phase := range workflow.Phases {
		for _, s := range phase.Steps {
			steps = append(steps, api.PlannedStep{
				Phase: phase.Name, Name: s.Name, Jobs: max(len(s.FanOut), 1),
				Writes: s.AllowWrite, Verified: s.Verify != nil, MaxRetries: s.MaxRetries,
				RequireChange: s.RequireChange, Baseline: s.Verify != nil && s.Verify.Baseline, Keep: s.Keep,
			})
		}
	}
	return steps
}

// CheckGuard refuses a workflow that could never finish under the agent guard,
// and warns of one whose retries might not.
func CheckGuard(workflow *spec.Workflow, cfg *config.Config) (warnings []string, err error) {
	least, limit := 0, cfg.Limits.TOMLAgents
	for _, s := range Plan(workflow) {
		least += s.Jobs
		if s.Verified {
			least++
		}
		if s.Baseline {
			least++
		}
	}
	if least > limit {
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"workflow %q needs at least %d jobs, and the guard allows %d a run: raise limits.toml_agents in %s",
			workflow.Name, least, limit, cfg.Path)
	}
	if worst := workflow.WorstCase(); worst > limit {
		return []string{fmt.Sprintf("with every retry it needs %d jobs, and the guard (limits.toml_agents) ends a run at %d", worst, limit)}, nil
	}
	return nil, nil
}

// ModelRef is a provider and model as a step or verifier names them.
type ModelRef struct {
	Step, Provider, Model string
	// Verifies marks the step's verifier.
	Verifies bool
	// StepWrites says that the step has allow_write.
	StepWrites bool
	// Optional says that the run goes on if the step fails.
	Optional bool
}

// Models lists the model of each step and verifier.
func Models(workflow *spec.Workflow) (refs []ModelRef) {
	for _, phase := range workflow.Phases {
		for _, s := range phase.Steps {
			ref := ModelRef{Step: s.Name, Provider: s.Provider, Model: s.Model, StepWrites: s.AllowWrite, Optional: phase.ContinueOnError}
			refs = append(refs, ref)
			if s.Verify != nil {
				ref.Provider, ref.Model, ref.Verifies = s.Verify.Provider, s.Verify.Model, true
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// NeedsDefault reports whether some step or verifier uses the run's model.
func NeedsDefault(workflow *spec.Workflow, cfg *config.Config) bool {
	return slices.ContainsFunc(Models(workflow), func(ref ModelRef) bool { return cfg.NeedsDefault(ref.Provider, ref.Model) })
}
