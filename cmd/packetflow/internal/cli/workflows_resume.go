package cli

import (
	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsResume() *cobra.Command {
	var (
		resume api.Resume
		detach bool
	)
	cmd := &cobra.Command{
		Use:        "resume RUN [key=value...]",
		SuggestFor: []string{"retry"},
		Short:      "Go on with a failed or paused run, keeping what it completed",
		Long: "Go on with a failed or paused run, keeping what it completed.\n\n" +
			"A key=value replaces that input. Only the jobs that depend on it run again.\n" +
			"Items of an independent step that did not pass are tried again, in a completed run too.",
		Example: "  packetflow workflows resume last\n  packetflow workflows resume last --sync\n" +
			"  packetflow workflows resume last --max-cost 40",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			resume.Inputs, err = c.inputs(cmd, words, inputsOfRun)
			if err != nil {
				return err
			}
			run, err := c.Client.Resume(cmd.Context(), resume)
			if err != nil {
				return c.notStarted(cmd.Context(), resume.RunRef, err)
			}
			return c.started(cmd.Context(), run, detach)
		},
	}
	c.takesRun(cmd, &resume.RunRef)
	cmd.ValidArgsFunction = c.thenInputs(c.completeRuns, inputsOfRun)
	detachFlag(cmd, &detach)
	c.modelFlag(cmd, &resume.Model, "replace the run's default model with `PROVIDER/MODEL`")
	budgetFlag(cmd, &resume.Budget)
	maxCostFlag(cmd, &resume.MaxCost)
	maxAgentsFlag(cmd, &resume.MaxAgents)
	cmd.Flags().BoolVar(&resume.Sync, "sync", false, "send this checkout as it is now, and keep what has completed")
	secretFlag(cmd, &resume.Secrets)
	handOffFlags(cmd, &resume.HandOff, &resume.SendKey)
	return cmd
}
