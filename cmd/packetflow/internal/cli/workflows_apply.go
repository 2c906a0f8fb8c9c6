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
	var req api.Apply
	cmd := &cobra.Command{
		Use:        "apply RUN",
		SuggestFor: []string{"merge"},
		Short:      "Bring a run's change into this checkout",
		Long: "Bring a run's change into this checkout.\n\n" +
			"Every file changes, or none does. On a conflict a local branch holds the work.\n" +
			"With --branch no file changes: the change becomes one commit of yours on HEAD.",
		Example: "  packetflow workflows apply last\n" +
			"  packetflow workflows apply last --all-passed --branch fix/parser",
		RunE: func(cmd *cobra.Command, _ []string) error {
			applied, err := c.Client.ApplySelection(cmd.Context(), req)
			switch {
			case err == nil:
			case cmd.Context().Err() == nil:
				return err
			case req.Branch != "":
				c.note("No file has changed. The branch was not made, unless it was too late to stop.")
				return err
			default:
				c.note("The checkout has none of the work, or all of it if it was too late to stop. To finish, apply it again.")
				return err
			}
			c.warnOf(applied.Change)
			err = report(c, applied, func(s present.Style) string { return c.appliedText(s, req, applied) })
			if err == nil && applied.Conflict {
				return exitFailed
			}
			return err
		},
	}
	c.takesChange(cmd, &req.Selection)
	flags := cmd.Flags()
	flags.Func("branch", "make the new branch `NAME`, with the change as one commit on HEAD", notEmpty(&req.Branch, "name the branch"))
	flags.FuncP("message", "m", "give that commit the message `TEXT`", notEmpty(&req.Message, "give the message, or leave the flag out"))
	flags.BoolVar(&req.Conflicts, "conflicts", false, "write conflict markers, where otherwise nothing would change")
	completeFlag(cmd, "branch", cobra.NoFileCompletions)
	completeFlag(cmd, "message", cobra.NoFileCompletions)
	return cmd
}

func (a App) appliedText(s present.Style, req api.Apply, applied api.Applied) string {
	if applied.Conflict {
		return a.conflictText(s, req, applied)
	}
	mark := present.Glyph(s, jobs.LevelOK)
	if len(present.Caveats(applied.Change)) > 0 {
		mark = present.Glyph(s, jobs.LevelWarn)
	}
	work, count := workOf(applied.Change), present.Count(len(applied.Files), "file")
	switch {
	case applied.Base == applied.Commit:
		return fmt.Sprintf("%s Nothing to apply: %s %s\n",
			present.Glyph(s, jobs.LevelWarn), present.Line(applied.Run), present.Unchanged(applied.Change))
	case req.Branch != "" && applied.LocalCommit == "":
		return fmt.Sprintf("%s No branch was made: %s adds nothing to your HEAD\n", present.Glyph(s, jobs.LevelWarn), work)
	case req.Branch != "":
		return fmt.Sprintf("%s Put %s on the new branch %s, as the commit %s of %s\n%sYour working tree is as it was.\n",
			mark, work, s.Accent(present.Line(applied.LocalBranch)), present.Commit(applied.LocalCommit), count, fileLines(applied.Files))
	case len(applied.Files) == 0:
		return fmt.Sprintf("%s Nothing to change: this checkout has %s already\n", mark, work)
	}
	return fmt.Sprintf("%s Applied %s to %s, and committed nothing\n%s", mark, work, count, fileLines(applied.Files))
}

func (a App) conflictText(s present.Style, req api.Apply, applied api.Applied) string {
	mark, work, count := present.Glyph(s, jobs.LevelFail), workOf(applied.Change), present.Count(len(applied.Files), "file")
	again := a.applyAgain(applied.Run, req.Selection)
	switch {
	case len(applied.Marked) > 0:
		return fmt.Sprintf("%s Conflicts are left for you to resolve in %s\n%s"+
			"Look for <<<<<<< there. The rest of the change is applied, and nothing is committed.\n",
			mark, present.Count(len(applied.Marked), "file"), fileLines(applied.Marked))
	case req.Branch != "":
		return fmt.Sprintf("%s No branch was made: %s does not merge onto your HEAD alone, in %s\n%s"+
			"If it builds on edits that you have not committed, commit those first. Or bring it into your files:\n  %s\n",
			mark, work, count, fileLines(applied.Files), s.Accent(again))
	}
	text := fmt.Sprintf("%s Nothing was changed: %s conflicts with this checkout in %s\n%s"+
		"The local branch %s holds it, to merge by hand.\n",
		mark, work, count, fileLines(applied.Files), s.Accent(present.Line(applied.LocalBranch)))
	if applied.Markable {
		text += "Or resolve the conflicts in your files:\n  " + s.Accent(again+" --conflicts") + "\n"
	}
	return text
}

// applyAgain is the command that applies the same selection.
func (a App) applyAgain(run string, selection api.Selection) string {
	words := []string{"workflows apply", run}
	if selection.AllPassed {
		words = append(words, "--all-passed")
	}
	for _, job := range selection.Jobs {
		words = append(words, "--job", a.quoteWord(job))
	}
	return a.typed(words...)
}

// quoteWord makes text one word of a command that the user types here.
func (a App) quoteWord(text string) string {
	switch {
	case text != "" && isPlainWord(text):
		return text
	case a.Session != nil:
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

func workOf(change api.Change) string {
	if change.Merged > 0 {
		return fmt.Sprintf("the work of %d jobs of %s", change.Merged, present.Line(change.Run))
	}
	return "the work of " + present.Line(change.Run)
}

func fileLines(files []string) string {
	var lines strings.Builder
	for _, file := range files {
		lines.WriteString("  " + present.FileName(file) + "\n")
	}
	return lines.String()
}
