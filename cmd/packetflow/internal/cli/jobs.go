package cli

import (
	"github.com/spf13/cobra"
)

func (c *invocation) jobs() *cobra.Command {
	return c.group(&cobra.Command{
		Use:     "jobs",
		Aliases: []string{"job"},
		Short:   "Inspect, steer and stop single jobs",
		Long:    "Inspect, steer and stop single jobs.\n\nJOB is a job's id, or the start of one.",
		Example: `  packetflow jobs list --run last
  packetflow jobs logs job_k3x9 --follow`,
	}, c.jobsList(), c.jobsShow(), c.jobsLogs(), c.jobsShell(), c.jobsSay(), c.jobsStop())
}
