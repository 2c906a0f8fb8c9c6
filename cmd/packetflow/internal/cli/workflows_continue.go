package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsContinue() *cobra.Command {
	var (
		next   api.Continue
		detach bool
	)
	cmd := &cobra.Command{
		Use:        "continue RUN TEXT...",
		SuggestFor: []string{"follow-up", "amend"},
		Short:      "Ask more of a finished job, in a new run",
		Long: "Ask more of a finished job, in a new run.\n\n" +
			"The job goes on with its files and its conversation, and its step's check judges the result.\n" +
			"Applying the new run brings both changes.",
		Example: `  packetflow workflows continue last "now also handle an empty file"`,
		RunE: func(cmd *cobra.Command, words []string) error {
			next.Text = strings.Join(words[1:], " ")
			next.ID = api.NewRunID()
			run, err := c.Client.Continue(cmd.Context(), next)
			if err != nil {
				return c.notStarted(cmd.Context(), api.RunRef{Run: next.ID}, err)
			}
			return c.started(cmd.Context(), run, detach)
		},
	}
	c.takesRun(cmd, &next.RunRef)
	cmd.Args = func(cmd *cobra.Command, words []string) error {
		if len(words) == 1 && words[0] != "" {
			return c.misuse(cmd, "missing TEXT...: say what the job is to do next, or to go on with a failed or paused run, use `%s`",
				c.typed("workflows resume", words[0]))
		}
		return c.operands(cmd, words)
	}
	cmd.ValidArgsFunction = firstOnly(c.completeRunsThat(func(run api.RunSummary) bool { return run.Status != api.Running }))
	flags := cmd.Flags()
	flags.StringVar(&next.Job, "job", "", "continue this `JOB` (default: the one with the run's change, else its last)")
	completeFlag(cmd, "job", c.completeInRun(&next.RunRef, (*candidates).addContinuable))
	detachFlag(cmd, &detach)
	c.modelFlag(cmd, &next.Model, "replace the run's default model with `PROVIDER/MODEL`")
	budgetFlag(cmd, &next.Budget)
	maxCostFlag(cmd, &next.MaxCost)
	secretFlag(cmd, &next.Secrets)
	handOffFlags(cmd, &next.HandOff, &next.SendKey)
	return cmd
}

func (l *candidates) addContinuable(run api.Run) {
	for _, job := range run.Jobs {
		if present.CanContinue(job) {
			l.add(job.ID, fmt.Sprintf("%s, %s", present.JobName(job), present.JobStatus(job)))
		}
	}
}
