package cli

import (
	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) computersRemove() *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		SuggestFor:        []string{"rm", "delete"},
		Short:             "Forget a computer; nothing on it is deleted",
		Example:           "  packetflow computers remove gpu-box",
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeComputers),
		RunE: func(cmd *cobra.Command, args []string) error {
			removed, err := c.Client.RemoveComputer(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return report(c, removed, func(s present.Style) string {
				return present.Glyph(s, jobs.LevelOK) + " Removed " + s.Bold(present.Line(removed.Name)) + "; nothing on it was deleted\n"
			})
		},
	}
}
