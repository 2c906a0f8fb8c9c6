package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) jobsStop() *cobra.Command {
	return &cobra.Command{
		Use:               "stop JOB",
		SuggestFor:        []string{"cancel", "kill"},
		Short:             "Cancel one job, and wait until it has ended",
		Example:           "  packetflow jobs stop job_k3x9",
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeJobsThat(func(job api.Job) bool { return !job.Status.Terminal() })),
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := c.Client.StopJob(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			err = report(c, job, func(s present.Style) string {
				name := s.Accent(present.Line(job.ID)) + " (" + present.JobName(job) + ")"
				switch {
				case job.Status == jobs.Cancelled:
					return fmt.Sprintf("%s %s is cancelled\n", present.Glyph(s, jobs.LevelOK), name)
				case job.Status.Terminal():
					glyph, word := s.JobState(job)
					return fmt.Sprintf("%s %s had already ended: %s\n", glyph, name, word)
				}
				return fmt.Sprintf("%s The stop of %s is pending: %s has not confirmed it yet.\n",
					present.Glyph(s, jobs.LevelWarn), name, present.Line(job.Computer))
			})
			if err == nil && !job.Status.Terminal() {
				return exitUnreachable
			}
			return err
		},
	}
}
