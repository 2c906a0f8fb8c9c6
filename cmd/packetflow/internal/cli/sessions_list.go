package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

func (c *invocation) sessions() *cobra.Command {
	var (
		shown    page
		computer string
	)
	cmd := &cobra.Command{
		Use:     "sessions",
		Aliases: []string{"conversations"},
		Short:   "List the stored conversations with the agent",
		Example: `  packetflow sessions
  packetflow sessions --all --limit 10`,
		Args: c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.placeOn(computer)
			return c.listSessions(cmd.Context(), shown, computer == "" && c.Session == nil)
		},
	}
	shown.flags(cmd)
	cmd.Flag("all").Usage = "list those of all projects and computers"
	c.computerFlag(cmd, &computer)
	cmd.Flag("computer").Usage = "list only those on that computer (default: on any, but with --json on this one)"
	return cmd
}

func (c *invocation) listSessions(ctx context.Context, shown page, anyComputer bool) error {
	request, err := shown.request()
	if err != nil {
		return err
	}
	request.AnyComputer = anyComputer && !c.json // programs rely on getting one computer's
	found, err := c.Client.Conversations(ctx, request)
	if err != nil {
		return err
	}
	found, more := cut(shown, found)
	switch {
	case more != "":
		defer c.note(more)
	case len(found) == 0 && shown.all:
		c.note("No stored sessions yet.")
	case len(found) == 0 && request.AnyComputer:
		c.note("No stored sessions in this project; --all lists those of all.")
	case len(found) == 0:
		c.note("No stored sessions for this project and computer; --all lists them all.")
	}
	return reportList(c, found, func(s present.Style) string {
		rows, now := s.Header("SESSION", "COMPUTER", "SPOKEN IN", "TITLE"), time.Now()
		for _, conversation := range found {
			title := present.Line(conversation.Title)
			if conversation.Parent != "" {
				title = s.Faint("(fork) ") + title
			}
			if c.Session != nil && conversation.ID == c.Session.Conversation() {
				title = s.Good("(this one) ") + title
			}
			spoken := s.Faint(present.Ago(conversation.Updated, now))
			if conversation.Busy {
				spoken = s.Warn("answering")
			}
			rows.Add(s.Accent(present.Line(conversation.ID)), present.Line(conversation.Computer), spoken, title)
		}
		return rows.Text(s.Width)
	})
}

func (c *invocation) completeSessions(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if computer := cmd.Flag("computer"); computer != nil {
		c.placeOn(computer.Value.String())
	}
	return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
		anyComputer := c.Session == nil && !cmd.Flags().Changed("computer")
		found, _ := controller.Conversations(ctx, api.ListRuns{Limit: 50, AnyComputer: anyComputer})
		for _, conversation := range found {
			list.add(conversation.ID, present.Ago(conversation.Updated, time.Now())+": "+conversation.Title)
		}
	})
}
