package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// shellProvider runs a prompt as a command; its model names the shell.
const shellProvider = "shell"

// Workflow is a valid TOML workflow. Parse makes one.
type Workflow struct {
	Name        string
	Description string
	// Inputs holds the declared inputs and their defaults.
	Inputs map[string]string
	Phases []Phase

	path string
	used []string // inputs that a template refers to
}

// Phase is a named run of steps.
type Phase struct {
	Name string
	// ContinueOnError lets later steps run after one of this phase has failed.
	ContinueOnError bool
	Steps           []Step
}

// Step is one job, or with Parallel one job for each FanOut value.
type Step struct {
	Name     string
	Parallel bool
	// Bind is the name under which later templates find the step's summaries.
	Bind   string
	FanOut []string
	// Independent gives each FanOut value its own verifier, verdict and retries.
	Independent bool
	// MinPassed is how many of those must pass; it is 0 when all must.
	MinPassed int
	// MaxParallel bounds the step's jobs at one time; it is 0 when the file sets none.
	MaxParallel int
	// From names the earlier write step whose change this one works on, if any.
	From   string
	Prompt Template
	// Provider and Model are empty where the run's own apply. A shell step has
	// both. Only a prompt whose Provider is "shell" is safe to run as a command.
	Provider     string
	Model        string
	SystemPrompt string
	AllowWrite   bool
	// Tools are the only ones that each job gets, as the file names them. It is nil when the file sets none.
	Tools []string
	// Outputs are patterns for the files that join each job's outputs, and stay out of its change.
	Outputs []string
	// RequireChange fails an attempt that changed nothing.
	RequireChange bool
	// Timeout bounds each job; it is 0 when the file sets none.
	Timeout time.Duration
	// MaxTurns caps the replies of each job's model; it is 0 when the file sets none.
	MaxTurns int
	// Env is for the work, and not for its verifier.
	Env *Env
	// GPUs is how many devices each job has to itself.
	GPUs int
	// Verify is nil for an unverified step.
	Verify *Verifier
	// MaxRetries is the number of attempts allowed after the first.
	MaxRetries int
	// Keep has each of those go on from the files and conversation of the last.
	Keep bool
}

// Verifier judges each attempt of a step.
type Verifier struct {
	Prompt   Template
	Provider string
	Model    string
	Timeout  time.Duration
	GPUs     int
	Env      *Env
	// Baseline runs the command before the first attempt too.
	Baseline bool
	// Input is the input that the command uses, if it uses just one.
	Input string
	// UsesItem says that the prompt differs for each item, so each needs a baseline of its own.
	UsesItem bool
}

// Required lists, sorted, the inputs that are used but have no default.
func (w *Workflow) Required() []string {
	names := slices.Compact(slices.Sorted(slices.Values(w.used)))
	return slices.DeleteFunc(names, func(name string) bool {
		_, declared := w.Inputs[name]
		return declared
	})
}

// Resolve lays a run's inputs over the defaults. It refuses one that the
// workflow neither declares nor uses, and the lack of a required one.
func (w *Workflow) Resolve(given map[string]string) (map[string]string, error) {
	required := w.Required()
	known := append(slices.Sorted(maps.Keys(w.Inputs)), required...)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if len(known) == 0 {
			return nil, &Error{Path: w.path, Err: fmt.Errorf("workflow %q takes no inputs, but %q was given", w.Name, name)}
		}
		if !slices.Contains(known, name) {
			return nil, &Error{Path: w.path, Err: fmt.Errorf("workflow %q has no input %q%s", w.Name, name, hint(name, known))}
		}
	}
	var (
		missing []string
		slips   string
	)
	for _, name := range required {
		if _, ok := given[name]; ok {
			continue
		}
		missing = append(missing, name+`="..."`)
		if near := Nearest(name, slices.Sorted(maps.Keys(w.Inputs))); near != "" {
			slips += fmt.Sprintf(", or correct .inputs.%s if it means %q", name, near)
		}
	}
	if len(missing) > 0 {
		return nil, &Error{Path: w.path, Err: fmt.Errorf(
			"workflow %q needs an input that has no default; add %s to the command%s", w.Name, strings.Join(missing, " "), slips)}
	}
	inputs := map[string]string{}
	maps.Copy(inputs, w.Inputs)
	maps.Copy(inputs, given)
	return inputs, nil
}

// WorstCase counts the work and verifier jobs of a run that uses every retry.
func (w *Workflow) WorstCase() int {
	total := 0
	for _, phase := range w.Phases {
		for _, step := range phase.Steps {
			verifiers := step.verdicts()
			if verifiers > 0 && step.AllowWrite && step.Verify.Provider == shellProvider {
				verifiers = step.workers() // the command runs in a copy of each candidate
			}
			total += step.baselines() + (step.workers()+verifiers)*(1+step.MaxRetries)
		}
	}
	return total
}

// LeastJobs is a count of jobs that no run can pass every step without.
func (w *Workflow) LeastJobs() int {
	total := 0
	for _, phase := range w.Phases {
		for _, step := range phase.Steps {
			total += step.baselines() + step.workers() + step.verdicts()
		}
	}
	return total
}

func (s *Step) workers() int { return max(1, len(s.FanOut)) }

// verdicts is how many the step's verifier gives on one attempt at all of its work.
func (s *Step) verdicts() int {
	switch {
	case s.Verify == nil:
		return 0
	case s.Independent:
		return s.workers()
	}
	return 1
}

func (s *Step) baselines() int {
	switch {
	case s.Verify == nil || !s.Verify.Baseline:
		return 0
	case s.Verify.UsesItem:
		return s.workers()
	}
	return 1
}
