package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

func (c *invocation) workflowsRuns() *cobra.Command {
	var shown page
	cmd := &cobra.Command{
		Use:        "runs",
		SuggestFor: []string{"history"},
		Short:      "List this project's runs, newest first",
		Args:       c.operands,
		RunE:       func(cmd *cobra.Command, _ []string) error { return c.listRuns(cmd.Context(), shown) },
	}
	shown.flags(cmd)
	return cmd
}

func (c *invocation) listRuns(ctx context.Context, shown page) error {
	request, err := shown.request()
	if err != nil {
		return err
	}
	runs, err := c.Client.Runs(ctx, request)
	if err != nil {
		return err
	}
	runs, more := cut(shown, runs)
	switch {
	case more != "":
		defer c.note(more)
	case len(runs) == 0 && shown.all:
		c.note("No runs yet. Try `" + c.typed("workflows run survey") + "`.")
	case len(runs) == 0:
		c.note("No runs in this project; --all lists those of all. Try `" + c.typed("workflows run survey") + "`.")
	}
	return reportList(c, runs, func(s present.Style) string {
		rows, now := s.Header("RUN", "WORKFLOW", "COMPUTER", "STATUS", "STARTED", "TOOK"), time.Now()
		if shown.all {
			rows[0] = append(rows[0], s.Faint("PROJECT"))
		}
		for _, run := range runs {
			row := []string{
				s.Accent(present.Line(run.ID)), present.Line(run.Workflow), present.Line(run.Computer),
				present.Glyph(s, run.Status) + " " + s.RunState(run),
				s.Faint(present.Ago(run.Created, now)), s.Faint(present.Elapsed(run.Created, run.Ended, now)),
			}
			if shown.all {
				row = append(row, present.Line(run.Project))
			}
			rows.Add(row...)
		}
		return rows.Text(s.Width)
	})
}
