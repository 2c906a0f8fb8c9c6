package cli

import (
	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsAttach() *cobra.Command {
	var ref api.RunRef
	cmd := &cobra.Command{
		Use:        "attach RUN",
		SuggestFor: []string{"watch", "follow", "wait"},
		Short:      "Follow a run to its end; Ctrl-C only detaches",
		Example:    "  packetflow workflows attach last",
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, err := c.Client.Show(cmd.Context(), ref)
			if err != nil {
				return err
			}
			if c.Session != nil && run.Status == api.Running {
				return c.Session.Attach(cmd.Context(), run)
			}
			return c.follow(cmd.Context(), run, detachOnInterrupt)
		},
	}
	c.takesRun(cmd, &ref)
	return cmd
}
