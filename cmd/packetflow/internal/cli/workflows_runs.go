package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsRuns() *cobra.Command {
	var shown page
	cmd := &cobra.Command{
		Use:        "runs",
		SuggestFor: []string{"history"},
		Short:      "List this project's runs, newest first",
		Example: `  packetflow workflows runs --limit 10
  packetflow workflows runs --computer gpu-box`,
		Args: c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.listRuns(cmd.Context(), shown) },
	}
	shown.flags(cmd)
	c.computerFlag(cmd, &shown.computer)
	cmd.Flag("computer").Usage = "list that computer's runs, and all that it drives, whoever handed them off"
	return cmd
}

func (c *invocation) listRuns(ctx context.Context, shown page) error {
	request, err := shown.request()
	if err != nil {
		return err
	}
	request.Computer = shown.computer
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
		rows, now := s.Header("RUN", "WORKFLOW", "COMPUTER", "STATUS", "STARTED", "TOOK", "COST"), time.Now()
		if shown.all {
			rows[0] = append(rows[0], s.Faint("PROJECT"))
		}
		var abouts []string
		for _, run := range runs {
			row := []string{
				s.Accent(present.Line(run.ID)), present.Line(run.Workflow), driver(s, run),
				s.RunGlyph(run) + " " + s.Join(s.RunState(run), s.Faint(present.Age(run, now))),
				s.Faint(present.Ago(run.Created, now)), s.Faint(present.Elapsed(run.Created, run.Ended, now)),
				s.Faint(present.Cost(run.Cost)),
			}
			if shown.all {
				row = append(row, present.Line(run.Project))
			}
			rows.Add(row...)
			abouts = append(abouts, run.About)
		}
		return s.WithInputs(rows, abouts)
	})
}

func driver(s present.Style, run api.RunSummary) string {
	if present.HandedOff(run) {
		return present.Line(run.Computer) + s.Faint(" (handed off)")
	}
	return present.Line(run.Computer)
}
