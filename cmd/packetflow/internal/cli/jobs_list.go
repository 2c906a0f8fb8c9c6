package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) jobsList() *cobra.Command {
	var (
		shown    page
		list     api.ListJobs
		taskType string
	)
	cmd := &cobra.Command{
		Use:        "list",
		SuggestFor: []string{"ls"},
		Short:      "List runs and conversations, or with --children the jobs in them",
		Example: `  packetflow jobs list --run last
  packetflow jobs list --children --all`,
		Args: c.operands,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			list.Type = api.TaskType(taskType)
			if list.Run != "" && !cmd.Flags().Changed("limit") {
				shown.limit = 0
			}
			if list.ListRuns, err = shown.request(); err != nil {
				return err
			}
			found, err := c.Client.Jobs(cmd.Context(), list)
			if err != nil {
				return err
			}
			found, more := cut(shown, found)
			err = reportList(c, found, func(s present.Style) string { return jobTable(s, found) })
			if more != "" {
				c.note(more)
			}
			switch {
			case len(found) == 0:
				c.note("No jobs.")
			case list.Type == "" && list.Run == "" && !list.Children:
				c.note("The jobs inside workflows are hidden; --children or --run RUN lists them.")
			}
			return err
		},
	}
	shown.flags(cmd)
	oneOf(cmd, "type", "list only one `TASK_TYPE`", &taskType, string(api.Interactive), string(api.Fork), string(api.WorkflowParent),
		string(api.WorkflowChild), string(api.SubagentChild), string(api.NestedWorkflowChild))
	cmd.Flags().StringVar(&list.Run, "run", "", "list all the jobs of one `RUN`")
	completeFlag(cmd, "run", c.completeRuns)
	cmd.Flags().BoolVar(&list.Children, "children", false, "list the jobs inside workflows too")
	return cmd
}

func jobTable(s present.Style, list []api.Job) string {
	rows, now := s.Header("JOB", "NAME", "STATUS", "TYPE", "COMPUTER", "TOOK", "COST"), time.Now()
	var abouts []string
	for _, node := range present.Tree(list) {
		job := node.Job
		glyph, word := s.JobState(job)
		rows.Add(s.Accent(present.Line(job.ID)), strings.Repeat("  ", node.Level)+present.JobName(job),
			glyph+" "+s.Join(word, present.Awaited(job), present.JobGPUs(job)),
			present.Line(string(job.TaskType)), present.Line(job.Computer), s.Faint(present.JobTime(job, now)),
			s.Faint(present.Cost(job.Cost)))
		abouts = append(abouts, job.About)
	}
	return s.WithInputs(rows, abouts)
}
