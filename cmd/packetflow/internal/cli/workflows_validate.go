package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) workflowsValidate() *cobra.Command {
	var lookup api.Lookup
	cmd := &cobra.Command{
		Use:        "validate NAME|PATH",
		SuggestFor: []string{"check", "lint"},
		Short:      "Check a workflow, and start nothing",
		Example: `  packetflow workflows validate fix
  packetflow workflows validate ./nightly.toml`,
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeWorkflows),
		RunE: func(cmd *cobra.Command, args []string) error {
			lookup.Name = args[0]
			found, err := c.Client.Validate(cmd.Context(), lookup)
			if err != nil {
				return err
			}
			for _, warning := range found.Warnings {
				c.progress.Print(c.Err.Style().Warning(warning))
			}
			return report(c, found, func(s present.Style) string { return validation(s, found) })
		},
	}
	c.computerFlag(cmd, &lookup.Computer)
	return cmd
}

func validation(s present.Style, v api.Validation) string {
	var about, inputs, steps, phases present.Table
	about.Field(s, "source", present.Source(v.Source))
	about.Field(s, "about", present.Line(v.Description))
	if v.WorstCaseAgents > 0 {
		about.Field(s, "agents", fmt.Sprintf("%d at worst, of %d allowed", v.WorstCaseAgents, v.AgentLimit))
	} else {
		about.Field(s, "agents", fmt.Sprintf("%d allowed", v.AgentLimit))
	}
	for _, name := range v.Required {
		inputs.Add(present.Line(name), s.Warn("required"))
	}
	for _, name := range slices.Sorted(maps.Keys(v.Inputs)) {
		inputs.Add(present.Line(name), s.Faint(strconv.Quote(v.Inputs[name])))
	}
	for _, step := range v.Steps {
		access, checked, retries := "read-only", s.Faint("unverified"), ""
		if step.Writes {
			access = s.Warn("writes")
		}
		if step.Verified {
			checked = s.Good("verified")
		}
		if step.MaxRetries > 0 {
			retries = "up to " + present.Count(step.MaxRetries+1, "attempt")
		}
		steps.Add(present.Line(step.Phase)+s.Faint("/")+present.Line(step.Name), present.Count(step.Jobs, "job"), access, checked, retries,
			s.Faint(switchedOn(step)))
	}
	if meta := v.Source.Meta; meta != nil {
		about.Field(s, "use when", present.Line(meta.WhenToUse))
		for _, phase := range meta.Phases {
			phases.Add(present.Line(phase.Title), s.Faint(present.Line(phase.Model)), s.Faint(present.Line(phase.Detail)))
		}
	}
	return present.Glyph(s, jobs.LevelOK) + " " + s.Bold(present.Line(v.Name)) + " is valid\n" +
		present.Indent(about.Wrapped(s.Width-2), "  ") +
		s.Section("Inputs", inputs.Text(s.Width-2)) + s.Section("Steps", steps.Text(0)) + s.Section("Phases", phases.Wrapped(s.Width-2))
}

// switchedOn names those of a step's optional keys that are set.
func switchedOn(step api.PlannedStep) string {
	keys := map[string]bool{
		"baseline": step.Baseline, "keep": step.Keep, "require_change": step.RequireChange, "independent": step.Independent,
		"from " + present.Line(step.From):                  step.From != "",
		"min_passed " + strconv.Itoa(step.MinPassed):       step.MinPassed > 0,
		"max_parallel " + strconv.Itoa(step.MaxParallel):   step.MaxParallel > 0,
		"gpus " + strconv.Itoa(step.GPUs):                  step.GPUs > 0,
		"verifier gpus " + strconv.Itoa(step.VerifierGPUs): step.VerifierGPUs > 0,
	}
	maps.DeleteFunc(keys, func(_ string, on bool) bool { return !on })
	return strings.Join(slices.Sorted(maps.Keys(keys)), ", ")
}
