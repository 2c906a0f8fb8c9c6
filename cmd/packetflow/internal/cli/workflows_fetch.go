package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) workflowsFetch() *cobra.Command {
	var req api.Fetch
	cmd := &cobra.Command{
		Use:        "fetch RUN",
		SuggestFor: []string{"download", "get", "pull", "outputs"},
		Short:      "Bring a run's outputs to this machine",
		Long: "Bring a run's outputs to this machine: the files that its jobs left in $PACKETFLOW_OUT.\n\n" +
			"Each file is checked, and one that is here already is skipped. A fetch that was\n" +
			"interrupted goes on where it stopped. It also works while the run is running.",
		Example: "  packetflow workflows fetch last\n" +
			"  packetflow workflows fetch last --job 0.01 --to checkpoints",
		RunE: func(cmd *cobra.Command, _ []string) error { return c.fetch(cmd.Context(), req) },
	}
	c.takesRun(cmd, &req.RunRef)
	flags := cmd.Flags()
	flags.Func("job", "take only the outputs of this `JOB`: an id, label or fan_out value", notEmpty(&req.Job, "name the job"))
	flags.Func("to", "put them into `DIR` (default: packetflow-out/RUN, which git ignores)", notEmpty(&req.To, "name the folder"))
	flags.BoolVar(&req.Force, "force", false, "overwrite files that you have put there or edited")
	completeFlag(cmd, "to", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	completeFlag(cmd, "job", c.completeInRun(&req.RunRef, (*candidates).addJobsWithOutputs))
	return cmd
}

// addJobsWithOutputs adds the ids and the fan_out values of the jobs that have outputs, or may yet.
func (l *candidates) addJobsWithOutputs(run api.Run) {
	added := map[string]bool{}
	for _, job := range run.Jobs {
		if job.OutputCount == 0 && job.Status.Terminal() {
			continue
		}
		about := fmt.Sprintf("%s, %s", present.JobName(job), job.Status)
		l.add(job.ID, about)
		if item := present.ItemName(job); !added[item] {
			added[item] = true
			l.add(item, about)
		}
	}
}

func (c *invocation) fetch(ctx context.Context, req api.Fetch) error {
	var began, told time.Time
	fetched, err := c.Client.Fetch(ctx, req, func(now api.FetchProgress) {
		if began.IsZero() {
			began, told = time.Now(), time.Now()
		}
		style := c.Err.Style()
		switch bar := present.FetchBar(style, now, time.Since(began)); {
		case c.Err.Redraw:
			c.progress.Draw([]string{present.Fit(bar, style.Width-1)})
		case time.Since(told) >= fetchLineInterval:
			told = time.Now()
			c.progress.Print(bar + "\n")
		}
	})
	c.progress.Draw(nil)
	if err != nil {
		if !began.IsZero() && (ctx.Err() != nil || jobs.CodeOf(err) == jobs.CodeUnreachable) {
			c.note("What has come is kept. To go on from there, use `" + c.fetchAgain(req.Run, req) + "`.")
		}
		return err
	}
	err = report(c, fetched, func(s present.Style) string { return c.fetchedText(s, req, fetched) })
	if err == nil && (!fetched.Complete || fetched.Files == 0) {
		return exitFailed
	}
	return err
}

// fetchLineInterval is how often the progress is printed where it cannot be redrawn.
const fetchLineInterval = 5 * time.Second

func (a App) fetchedText(s present.Style, req api.Fetch, fetched api.Fetched) string {
	level := jobs.LevelOK
	switch {
	case !fetched.Complete || fetched.Files == 0:
		level = jobs.LevelFail
	case fetched.Running || len(fetched.Notes) > 0:
		level = jobs.LevelWarn
	}
	dir := fetched.Dir
	if relative, err := filepath.Rel(a.Client.Dir, dir); err == nil && filepath.IsLocal(relative) && relative != "." {
		dir = relative
	}
	var text strings.Builder
	text.WriteString(present.Glyph(s, level) + " " + present.FetchSummary(fetched, dir) + "\n")
	for _, note := range fetched.Notes {
		text.WriteString("  " + present.FetchNote(note) + "\n")
	}
	if fetched.MoreNotes > 0 {
		fmt.Fprintf(&text, "  and %d more\n", fetched.MoreNotes)
	}
	again := a.fetchAgain(fetched.Run, req)
	if fetched.Kept > 0 {
		text.WriteString("Move your files away, or overwrite them:\n  " + s.Accent(again+" --force") + "\n")
	}
	if fetched.Running {
		text.WriteString("More may come, since it is still running. To get that:\n  " + s.Accent(again) + "\n")
	}
	return text.String()
}

// fetchAgain is the command that repeats a fetch, without its --force.
func (a App) fetchAgain(run string, req api.Fetch) string {
	command := a.typed("workflows fetch", run)
	if req.Job != "" {
		command += " --job " + present.FileName(a.quoteWord(req.Job))
	}
	if req.To != "" {
		command += " --to " + present.FileName(a.quoteWord(req.To))
	}
	return command
}
