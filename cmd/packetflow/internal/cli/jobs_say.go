package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) jobsSay() *cobra.Command {
	return &cobra.Command{
		Use:        "say JOB TEXT...",
		SuggestFor: []string{"tell", "steer", "send"},
		Short:      "Send a running job a message, which it reads at its next turn",
		Long: "Send a running job a message, which it reads at its next turn.\n\n" +
			"A tool call that is under way ends first. A job that is giving its answer takes\n" +
			"another turn. Quote a text with a word that begins with a dash.",
		Example:           "  packetflow jobs say job_k3x9 leave the public API as it is",
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeListeners),
		RunE: func(cmd *cobra.Command, args []string) error {
			told, err := c.Client.Tell(cmd.Context(), api.Remark{Job: args[0], Text: strings.Join(args[1:], " ")})
			if err != nil {
				return err
			}
			return report(c, told, func(s present.Style) string {
				name := s.Accent(present.Line(told.ID)) + " (" + present.JobName(told.Job) + ")"
				return present.Glyph(s, jobs.LevelOK) + " " + name + " " + present.Told(told) + "\n"
			})
		},
	}
}

// completeListeners offers the jobs that could read a message.
func (c *invocation) completeListeners(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
		runs, _ := controller.Runs(ctx, api.ListRuns{Limit: 50, LastSeen: true})
		for _, summary := range runs {
			if summary.Status != api.Running {
				continue
			}
			run, _ := controller.Show(ctx, api.RunRef{Run: summary.ID, LastSeen: true})
			for _, job := range run.Jobs {
				if present.Listens(job) {
					list.add(job.ID, present.JobName(job)+" of "+run.Workflow)
				}
			}
		}
	})
}
