package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

func (c *invocation) jobsLogs() *cobra.Command {
	var logs api.Logs
	cmd := &cobra.Command{
		Use:        "logs JOB",
		SuggestFor: []string{"transcript", "tail"},
		Short:      "Print a job's transcript or output",
		Example: `  packetflow jobs logs job_k3x9
  packetflow jobs logs job_k3x9 --follow`,
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeJobs),
		RunE: func(cmd *cobra.Command, args []string) error {
			logs.Job = args[0]
			if c.json {
				return c.logsAsJSON(cmd.Context(), logs)
			}
			return c.logs(cmd.Context(), logs)
		},
	}
	cmd.Flags().BoolVarP(&logs.Follow, "follow", "f", false, "go on until the job ends")
	return cmd
}

func (c *invocation) logs(ctx context.Context, logs api.Logs) error {
	transcript := present.Transcript{Style: c.Out.Style()}
	if c.Out.Terminal {
		transcript.ToolLines = 8
	}
	bars := &console.Live{Stream: c.Out}
	job, err := c.Client.Logs(ctx, logs, func(events []jobs.Event) error {
		var text strings.Builder
		for _, event := range events {
			text.WriteString(transcript.Event(event))
		}
		if text.Len() > 0 {
			bars.Draw(nil)
		}
		_, err := io.WriteString(c.Out, text.String())
		if logs.Follow && c.Out.Redraw {
			width, height := c.Out.Size()
			transcript.Width = width
			lines := transcript.Live()
			bars.Draw(lines[:min(len(lines), height-1)])
		}
		return err
	})
	bars.Draw(nil)
	c.Out.Print(transcript.End())
	if err != nil {
		return err
	}
	s := c.Err.Style()
	glyph, word := s.JobState(job)
	c.progress.Print(s.Join(glyph+" "+present.JobName(job)+" "+word,
		present.JobTime(job, time.Now()), present.JobTokens(job), present.Gist(string(job.Error))) + "\n")
	return nil
}

// logsAsJSON holds the events back, so that an error is still the only value.
func (c *invocation) logsAsJSON(ctx context.Context, logs api.Logs) error {
	all := []jobs.Event{}
	var keeper printed.Keeper // for a job that is followed for days
	job, err := c.Client.Logs(ctx, logs, func(events []jobs.Event) error {
		for _, e := range slices.DeleteFunc(events, func(e jobs.Event) bool { return e.Seq == 0 }) {
			all = append(all, e)
			if dropped, _ := keeper.Add(e); len(dropped) > 0 {
				all = slices.DeleteFunc(all, func(e jobs.Event) bool {
					_, found := slices.BinarySearch(dropped, e.Seq)
					return found
				})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.printJSON(struct {
		api.Job
		Events []jobs.Event `json:"events"`
	}{job, all})
}
