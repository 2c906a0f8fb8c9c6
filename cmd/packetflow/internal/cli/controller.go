package cli

import (
	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/client"
)

func (c *invocation) controller() *cobra.Command {
	return c.group(&cobra.Command{
		Use:     "controller",
		Short:   "Inspect or stop the background process that carries runs on",
		Example: "  packetflow controller status",
	}, c.controllerStatus(), c.controllerStop())
}

// runningController is a client that neither starts a controller nor, having
// no build of its own, replaces one.
func (c *invocation) runningController() *client.Client {
	bystander := c.Client
	bystander.Build = 0
	if c.DialRunning != nil {
		bystander.Dial = c.DialRunning
	}
	return &bystander
}

const noController = "The controller is not running. It starts when a command needs it.\n"
