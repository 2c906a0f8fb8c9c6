package api

import (
	"github.com/packetflow/packetflow/spec"
)

// Lookup names a workflow, by NAME or PATH, as seen from a computer.
type Lookup struct {
	Name     string `json:"name,omitempty"`
	Computer string `json:"computer,omitempty"`
}

// Workflow is one definition in a list.
type Workflow struct {
	Name        string     `json:"name"`
	Kind        spec.Kind  `json:"kind"`
	Scope       spec.Scope `json:"scope"`
	Path        string     `json:"path"`
	Description string     `json:"description"`
	WhenToUse   string     `json:"when_to_use,omitempty"`
	// Shadowed says that a higher scope has the same name.
	Shadowed bool `json:"shadowed,omitempty"`
	// Error is why the file cannot be run.
	Error string `json:"error,omitempty"`
	// Inputs are a TOML workflow's, if it has any.
	Inputs *Inputs `json:"inputs,omitempty"`
}

// Inputs are what a TOML workflow takes.
type Inputs struct {
	Required []string          `json:"required,omitempty"`
	Defaults map[string]string `json:"defaults,omitempty"`
}

// Validation describes a valid workflow.
type Validation struct {
	Valid       bool              `json:"valid"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Source      Source            `json:"source"`
	Inputs      map[string]string `json:"inputs,omitempty"`
	// Required are the inputs that have no default.
	Required []string      `json:"required_inputs,omitempty"`
	Steps    []PlannedStep `json:"steps"`
	// WorstCaseAgents is zero for a script, which only running can tell.
	WorstCaseAgents int      `json:"worst_case_agents"`
	AgentLimit      int      `json:"agent_limit"`
	Warnings        []string `json:"warnings,omitempty"`
}

// PlannedStep is a step before it runs.
type PlannedStep struct {
	Phase      string `json:"phase"`
	Name       string `json:"name"`
	Jobs       int    `json:"jobs"`
	Writes     bool   `json:"writes"`
	Verified   bool   `json:"verified"`
	MaxRetries int    `json:"max_retries"`
	// The rest are the step's keys of those names.
	RequireChange bool   `json:"require_change,omitempty"`
	Baseline      bool   `json:"baseline,omitempty"`
	Keep          bool   `json:"keep,omitempty"`
	Independent   bool   `json:"independent,omitempty"`
	MinPassed     int    `json:"min_passed,omitempty"`
	MaxParallel   int    `json:"max_parallel,omitempty"`
	From          string `json:"from,omitempty"`
	GPUs          int    `json:"gpus,omitempty"`
	// VerifierGPUs is that key of its verifier.
	VerifierGPUs int `json:"verifier_gpus,omitempty"`
}
