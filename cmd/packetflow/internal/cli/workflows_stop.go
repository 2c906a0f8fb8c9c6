package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) workflowsStop() *cobra.Command {
	var stop api.Stop
	cmd := &cobra.Command{
		Use:        "stop RUN|all",
		SuggestFor: []string{"cancel", "kill", "abort"},
		Short:      "Cancel a run, and wait until its jobs have ended",
		Example: `  packetflow workflows stop last
  packetflow workflows stop all`,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.stopRuns(cmd.Context(), stop) },
	}
	c.takesRun(cmd, &stop.RunRef)
	cmd.ValidArgsFunction = firstOnly(c.completeStoppable)
	cmd.Flags().BoolVar(&stop.Abandon, "abandon", false, "end the run at once, with the jobs that cannot be reached marked lost")
	return cmd
}

func (c *invocation) stopRuns(ctx context.Context, stop api.Stop) error {
	runs, err := c.Client.Stop(ctx, stop)
	if err != nil {
		return err
	}
	var pending error
	for _, run := range runs {
		if run.Status == api.Running {
			pending = exitUnreachable
		}
	}
	text := func(s present.Style) string {
		var out strings.Builder
		for _, run := range runs {
			name := s.Accent(present.Line(run.ID)) + " (" + present.Line(run.Workflow) + ")"
			switch run.Status {
			case api.Running:
				out.WriteString(c.stopPending(s, run))
			case api.Cancelled:
				fmt.Fprintf(&out, "%s %s is cancelled\n", present.Glyph(s, jobs.LevelOK), name)
			default:
				fmt.Fprintf(&out, "%s %s had already ended: %s\n", present.Glyph(s, run.Status), name, present.Word(s, run.Status))
			}
		}
		return out.String()
	}
	if len(runs) == 0 {
		c.note("Nothing is running.")
	}
	if stop.Run != "all" && len(runs) == 1 {
		return cmp.Or(report(c, runs[0], text), pending)
	}
	return cmp.Or(reportList(c, runs, text), pending)
}

func (c *invocation) stopPending(s present.Style, run api.Run) string {
	why := "has not confirmed it yet"
	if run.WaitingOn == api.OnLink || run.WaitingOn == api.OnLogin {
		why = "cannot be reached, and is told when it can"
	}
	return fmt.Sprintf("%s The stop of %s is pending: %s %s.\n  To end the run now, with its jobs marked lost: %s\n",
		present.Glyph(s, jobs.LevelWarn), present.Line(run.ID), present.Line(run.Computer), why,
		s.Accent(c.typed("workflows stop --abandon", run.ID)))
}
