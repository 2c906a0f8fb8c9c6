package cli

import (
	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

func (c *invocation) computersList() *cobra.Command {
	return &cobra.Command{
		Use:        "list",
		SuggestFor: []string{"ls"},
		Short:      "List the registered computers, and connect to none",
		Example:    "  packetflow computers list",
		Args:       c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			computers, err := c.Client.Computers(cmd.Context())
			if err != nil {
				return err
			}
			if len(computers) == 0 {
				c.note("No computers yet. Add one with `" + c.typed("computers add NAME [USER@]HOST --root DIR") + "`.")
			}
			err = reportList(c, computers, func(s present.Style) string {
				rows := s.Header("NAME", "HOST", "LINK", "ROOT")
				for _, computer := range computers {
					rows.Add(s.Bold(present.Line(computer.Name)), endpoint(computer), linkState(s, computer.Link), rootOf(s, computer))
				}
				return rows.Text(s.Width)
			})
			for _, computer := range computers {
				c.noteRemembered(computer)
			}
			return err
		},
	}
}

func linkState(s present.Style, link string) string {
	switch link {
	case "up":
		return s.Good(link)
	case "idle", "":
		return s.Faint("idle")
	}
	return s.Warn(present.Line(link))
}
