package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsHandOff() *cobra.Command {
	var handOff api.HandOff
	cmd := &cobra.Command{
		Use:        "hand-off RUN",
		SuggestFor: []string{"handoff", "detach"},
		Short:      "Let a run's computer drive it, so that it finishes with this one off",
		Long: "Let a run's computer drive it, so that it finishes with this one off.\n\n" +
			"No job is restarted. For a run that is handed off already, --send-key sends\nthe keys that it lacks.",
		Example: "  packetflow workflows hand-off last --send-key",
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, err := c.Client.HandOff(cmd.Context(), handOff)
			if err != nil {
				return err
			}
			s := c.Err.Style()
			text := func(s present.Style) string { return cmp.Or(s.Custody(run, c.typed), s.Outcome(run)) }
			if err := report(c, run, text); err != nil {
				return err
			}
			c.progress.Print(c.NextSteps(s, run))
			return unconfirmed(run)
		},
	}
	c.takesRun(cmd, &handOff.RunRef)
	cmd.ValidArgsFunction = firstOnly(c.completeRunsThat(takesHandOff))
	sendKeyFlag(cmd, &handOff.SendKey)
	return cmd
}

// unconfirmed is the exit of a command whose run is still on its way to its computer. It is nil for any other run.
func unconfirmed(run api.Run) error {
	if run.HandingOff {
		return exitUnreachable
	}
	return nil
}

func handOffFlags(cmd *cobra.Command, handOff, sendKey **bool) {
	switchFlag(cmd, "hand-off", "let the computer drive the run, so that it finishes with this one off", handOff)
	sendKeyFlag(cmd, sendKey)
}

func sendKeyFlag(cmd *cobra.Command, sendKey **bool) {
	switchFlag(cmd, "send-key", "send the keys that a handed-off run needs, into one process's memory there", sendKey)
}
