package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) workflowsApply() *cobra.Command {
	var ref api.ChangeRef
	cmd := &cobra.Command{
		Use:        "apply RUN",
		SuggestFor: []string{"merge"},
		Short:      "Bring a run's change into this checkout",
		Long: "Bring a run's change into this checkout.\n\n" +
			"Every file changes, or none does. On a conflict a local branch holds the work.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			applied, err := c.Client.Apply(cmd.Context(), ref)
			if err != nil && cmd.Context().Err() != nil {
				c.note("The checkout has none of the work, or all of it if it was too late to stop. To finish, apply it again.")
			}
			if err != nil {
				return err
			}
			c.warnOf(applied.Change)
			err = report(c, applied, func(s present.Style) string { return appliedText(s, applied) })
			if err == nil && applied.Conflict {
				return exitFailed
			}
			return err
		},
	}
	c.takesChange(cmd, &ref)
	return cmd
}

func appliedText(s present.Style, applied api.Applied) string {
	var files strings.Builder
	for _, file := range applied.Files {
		files.WriteString("  " + strings.ReplaceAll(present.Visible(file), "\n", "^J") + "\n")
	}
	run, count := present.Line(applied.Run), present.Count(len(applied.Files), "file")
	switch {
	case applied.Conflict:
		return fmt.Sprintf("%s Nothing was changed: the work of %s conflicts with this checkout in %s\n%sThe local branch %s holds it, to merge by hand.\n",
			present.Glyph(s, jobs.LevelFail), run, count, files.String(), s.Accent(present.Line(applied.LocalBranch)))
	case applied.Base == applied.Commit:
		return fmt.Sprintf("%s Nothing to apply: %s %s\n", present.Glyph(s, jobs.LevelWarn), run, present.Unchanged(applied.Change))
	case len(applied.Files) == 0:
		return fmt.Sprintf("%s Nothing to change: this checkout has the work of %s already\n", present.Glyph(s, jobs.LevelOK), run)
	}
	return fmt.Sprintf("%s Applied the work of %s to %s, and committed nothing\n%s", present.Glyph(s, jobs.LevelOK), run, count, files.String())
}
