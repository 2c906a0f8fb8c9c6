package cli

import (
	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/mcp"
)

func (c *invocation) mcp() *cobra.Command {
	var computer string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the Workflow tool to an MCP client, over stdin and stdout",
		Long: "Offer the Workflow tool to an MCP client, over stdin and stdout.\n\n" +
			"The client starts this command itself. Every run goes to --computer, whatever\n" +
			"the model asks for, and goes on after the client has left.",
		Example: "  claude mcp add packetflow -- packetflow mcp --computer gpu-box",
		Args:    c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.Session != nil || c.json {
				return c.misuse(cmd, "mcp needs stdin and stdout to itself, so an MCP client must start it, and without --json")
			}
			return mcp.Serve(cmd.Context(), c.Client, computer, c.version())
		},
	}
	c.computerFlag(cmd, &computer)
	return cmd
}
