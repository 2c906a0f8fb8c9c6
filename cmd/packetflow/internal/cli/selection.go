package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// takesChange sets up a command that takes a run's change, or that of some of its jobs.
func (c *invocation) takesChange(cmd *cobra.Command, selection *api.Selection) {
	c.takesRun(cmd, &selection.RunRef)
	flags := cmd.Flags()
	flags.StringArrayVar(&selection.Jobs, "job", nil,
		"take the change of this `JOB`: an id, label or fan_out value. Repeat it for a merge (default: the run's change)")
	flags.BoolVar(&selection.AllPassed, "all-passed", false, "take the merge of all write jobs that passed")
	completeFlag(cmd, "job", c.completeInRun(&selection.RunRef, func(l *candidates, run api.Run) { l.addWriters(run, selection.Jobs) }))
}

// addWriters adds the ids and the fan_out values of the jobs that have work, apart from those that are taken.
func (l *candidates) addWriters(run api.Run, taken []string) {
	latest := map[string]string{}
	for _, job := range run.Jobs {
		latest[job.Label] = job.ID
	}
	for _, job := range run.Jobs {
		item := present.ItemName(job)
		if job.Role != api.Work || !present.HasWork(job) || slices.Contains(taken, job.ID) || slices.Contains(taken, item) {
			continue
		}
		about := fmt.Sprintf("%s, %s", present.JobName(job), present.Verdict(present.JobStatus(job), job.Verification))
		l.add(job.ID, about)
		if latest[job.Label] == job.ID {
			l.add(item, about)
		}
	}
}
