package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) jobsShow() *cobra.Command {
	return &cobra.Command{
		Use:               "show JOB",
		SuggestFor:        []string{"status", "view"},
		Short:             "Show what a job was asked, what it ran, and how it ended",
		Example:           "  packetflow jobs show job_k3x9",
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeJobs),
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := c.Client.Job(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return report(c, job, func(s present.Style) string { return jobDetail(s, job) })
		},
	}
}

func jobDetail(s present.Style, job api.JobDetail) string {
	now := time.Now()
	var fields, commands present.Table
	fields.Field(s, "files", present.FromOlderFiles(job.Job))
	fields.Field(s, "status", s.Join(present.Word(s, present.JobStatus(job.Job)), present.JobTime(job.Job, now), present.Gist(job.Doing),
		present.Awaited(job.Job)))
	fields.Field(s, "verification", present.Word(s, job.Verification))
	fields.Field(s, "weakens tests", s.Warn(present.Line(job.Weakened)))
	for _, field := range [][2]string{
		{"run", job.Run}, {"phase", job.Phase}, {"type", string(job.TaskType)}, {"computer", job.Computer},
		{"node", job.Node}, {"gpus", strings.Join(job.GPUs, ", ")},
		{"goes on from", job.Continues}, {"model", job.Model}, {"worktree", job.Worktree}, {"branch", job.Branch},
	} {
		fields.Field(s, field[0], present.Line(field[1]))
	}
	if !present.IsShell(job.Job) {
		fields = append(fields, s.Usage(job.Tools, job.ModelRequests, job.Tokens, job.Permissions)...)
		fields.Field(s, "cost", present.CostInFull(job.Cost, 0))
	}
	for _, command := range job.Commands {
		ended := s.Good("exit 0")
		if command.Exit != 0 {
			ended = s.Bad(cmp.Or(present.Line(command.Signal), fmt.Sprintf("exit %d", command.Exit)))
		}
		commands.Add(ended, present.Line(command.Text))
	}
	glyph, _ := s.JobState(job.Job)
	return glyph + " " + s.Bold(present.JobName(job.Job)) + " " + s.Accent(present.Line(job.ID)) + "\n" +
		present.Indent(fields.Text(0), "  ") +
		s.Section("Prompt", present.Clean(job.Prompt)) + s.Section("Commands", commands.Text(s.Width-2)) +
		s.Section("Jobs", s.JobTree(job.Children, now)) + s.Section("Change", present.Clean(job.DiffStat)) +
		s.JobOutputs(job.Job) +
		s.Section("Summary", present.Clean(present.Summary(job.Job))) + s.Section("Value", present.Visible(string(job.Value))) +
		s.Section("Error", s.Advice(present.Clean(string(job.Error))))
}
