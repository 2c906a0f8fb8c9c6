package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) workflows() *cobra.Command {
	var shown page
	cmd := &cobra.Command{
		Use:     "workflows [RUN]",
		Aliases: []string{"workflow"},
		Short:   "Run workflows, follow them, and take their results",
		Long: "Run workflows, follow them, and take their results.\n\n" +
			"Alone it opens the Workflow View, or without a terminal is `workflows runs`.\n" +
			"With a run it is `workflows show`.\n" +
			"RUN is a run's id, the start of one, or \"last\".",
		Example: `  packetflow workflows run review
  packetflow workflows runs
  packetflow workflows last`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: firstOnly(c.completeRuns),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && c.View != nil && !c.json && !cmd.Flags().Changed("limit") {
				return c.View(cmd.Context(), c.Client, shown.all)
			}
			if len(args) == 0 {
				return c.listRuns(cmd.Context(), shown)
			}
			word := args[0]
			isRun := word == "last" || strings.HasPrefix(word, "wf_")
			switch {
			case !isRun && (len(args) > 1 || nearestCommand(cmd, word) != nil):
				return c.unknownCommand(cmd, word)
			case len(args) > 1:
				return c.operands(cmd, args)
			}
			err := c.showRun(cmd.Context(), api.RunRef{Run: word, All: shown.all})
			if !isRun && jobs.CodeOf(err) == jobs.CodeNotFound {
				return invalid("%q is neither a command nor a run: to start a workflow, use `%s`", word, c.typed("workflows run", word))
			}
			return err
		},
	}
	shown.flags(cmd)
	cmd.AddCommand(c.workflowsList(), c.workflowsValidate(), c.workflowsRun(), c.workflowsRuns(), c.workflowsShow(),
		c.workflowsAttach(), c.workflowsResume(), c.workflowsContinue(), c.workflowsHandOff(), c.workflowsStop(),
		c.workflowsDiff(), c.workflowsApply(), c.workflowsFetch(), c.workflowsPrune(), c.workflowsCreate())
	return cmd
}
