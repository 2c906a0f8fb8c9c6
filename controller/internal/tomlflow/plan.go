package tomlflow

import (
	"cmp"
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
				Independent: s.Independent, MinPassed: s.MinPassed, MaxParallel: s.MaxParallel, From: s.From,
				GPUs: s.GPUs, VerifierGPUs: cmp.Or(s.Verify, &spec.Verifier{}).GPUs,
			})
		}
	}
	return steps
}

// CheckShared refuses a workflow that cannot run in one shared worktree.
func CheckShared(workflow *spec.Workflow) error {
	for _, s := range Plan(workflow) {
		if s.Independent && s.Writes {
			return jobs.Errorf(jobs.CodeInvalid,
				"step %q is independent, so each of its jobs needs a worktree of its own: start a run without --shared-worktree", s.Name)
		}
	}
	return nil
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
