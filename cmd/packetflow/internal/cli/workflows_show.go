package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsShow() *cobra.Command {
	var ref api.RunRef
	cmd := &cobra.Command{
		Use:        "show RUN",
		SuggestFor: []string{"status"},
		Short:      "Show a run's steps, jobs, statistics and result",
		Example: `  packetflow workflows show last
  packetflow workflows show wf_7d2m --json`,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.showRun(cmd.Context(), ref) },
	}
	c.takesRun(cmd, &ref)
	return cmd
}

// shownLogLines is how many of a run's newest log lines show prints.
const shownLogLines = 20

func (c *invocation) showRun(ctx context.Context, ref api.RunRef) error {
	run, err := c.Client.Show(ctx, ref)
	if err != nil {
		return err
	}
	return report(c, run, func(s present.Style) string {
		var log present.Table
		var questions strings.Builder
		earlier := max(len(run.Log)-shownLogLines, 0)
		if earlier > 0 {
			log.Add("", s.Faint(present.Count(earlier, "earlier line")+" in --json"))
		}
		for _, line := range run.Log[earlier:] {
			log.Add(s.Faint(line.Time.Local().Format(time.TimeOnly)), cmp.Or(present.Cause(line.Text), present.Line(line.Text)))
		}
		for _, question := range run.Questions {
			questions.WriteString(present.Request(cmp.Or(question.Label, question.Job), question))
		}
		inset := s
		inset.Width -= 2
		return s.RunHeader(run) + new(narrator).warnings(s, run) +
			s.Section("Inputs", inset.Inputs(run)) +
			s.Section("Steps", s.Steps(run.Steps)) + s.Section("Jobs", s.JobTree(run.Jobs, time.Now())) +
			s.Section("Statistics", s.Stats(run.Stats)) + s.Section("Log", log.Wrapped(inset.Width)) +
			s.Section("Questions", questions.String()) + s.Section("Result", inset.Result(run)) +
			"\n" + s.Outcome(run) + c.NextSteps(s, run)
	})
}
