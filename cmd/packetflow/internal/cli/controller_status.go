package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/transport/daemon"
)

func (c *invocation) controllerStatus() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Say whether the controller is running, and start none",
		Example: "  packetflow controller status --json",
		Args:    c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := c.runningController().Status(cmd.Context())
			if err != nil && !errors.Is(err, daemon.ErrNotRunning) {
				return err
			}
			return report(c, status, func(s present.Style) string {
				if !status.Running {
					return noController
				}
				var fields present.Table
				fields.Field(s, "pid", strconv.Itoa(status.PID))
				fields.Field(s, "home", present.Line(status.Home))
				fields.Field(s, "up for", present.Duration(time.Since(status.Started)))
				fields.Field(s, "runs", fmt.Sprintf("%d running", status.ActiveRuns))
				return "The controller is running.\n" + present.Indent(fields.Text(0), "  ")
			})
		},
	}
}
