package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) workflowsPrune() *cobra.Command {
	var (
		prune api.PruneRuns
		yes   bool
	)
	cmd := &cobra.Command{
		Use:        "prune [RUN...]",
		SuggestFor: []string{"clean", "gc"},
		Short:      "Remove the worktrees, branches and outputs that ended runs left",
		Long: "Remove the worktrees, branches and outputs of ended runs, or of the runs named.\n\n" +
			"It lists them, and then asks. Unless you give --force, it keeps work that was\n" +
			"never applied, outputs that nobody has fetched, and ignored files that are\n" +
			"large or are all that a job made.",
		Example: `  packetflow workflows prune --computer gpu-box
  packetflow workflows prune last --yes`,
		Args:              c.operands,
		ValidArgsFunction: c.completeRunsThat(isOver),
		RunE: func(cmd *cobra.Command, runs []string) error {
			prune.Runs = runs
			return c.prune(cmd.Context(), prune, yes)
		},
	}
	c.computerFlag(cmd, &prune.Computer)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "remove without asking")
	cmd.Flags().BoolVar(&prune.Force, "force", false, "also remove work that exists nowhere else")
	return cmd
}

func (c *invocation) prune(ctx context.Context, prune api.PruneRuns, yes bool) error {
	prune.Remove = yes
	found, err := c.Client.PruneRuns(ctx, prune)
	if err != nil {
		return err
	}
	if err := reportList(c, found, func(s present.Style) string { return leftovers(s, found) }); err != nil {
		return err
	}
	count, size := removable(found)
	switch {
	case count == 0:
		c.note("Nothing to remove.")
	case yes:
		c.note("Removed " + size + ".")
	case c.json || c.Client.Prompt == nil:
		c.note("Nothing was removed; --yes removes " + size + ".")
	default:
		prune.Remove, err = c.confirm(ctx, "Remove "+size+"?")
		if err != nil || !prune.Remove {
			return err
		}
		if found, err = c.Client.PruneRuns(ctx, prune); err != nil {
			return err
		}
		_, size = removable(found)
		c.note("Removed " + size + ".")
	}
	if !prune.Force && slices.ContainsFunc(found, func(l jobs.Leftover) bool { return l.Kept != "" && (l.Unfetched || l.Unsaved) }) {
		c.note("Work that exists nowhere else is kept; --force removes it too.")
	}
	return nil
}

// removable counts the leftovers that are not kept, and describes them.
func removable(found []jobs.Leftover) (count int, text string) {
	var size int64
	for _, leftover := range found {
		if leftover.Kept == "" {
			count++
			size += leftover.Size
		}
	}
	return count, present.Count(count, "item") + " (" + present.Bytes(size) + ")"
}

// leftovers lists each run's, with the reason below any that is kept, and the files that no commit holds.
func leftovers(s present.Style, found []jobs.Leftover) string {
	var out strings.Builder
	for i, leftover := range found {
		if i == 0 || leftover.Run != found[i-1].Run {
			out.WriteString(s.Accent(cmp.Or(present.Line(leftover.Run), "no run")) + "\n")
		}
		action, size, why := "remove ", "", ""
		if leftover.Size > 0 {
			size = present.Bytes(leftover.Size)
		}
		switch {
		case leftover.Kept != "":
			action, why = s.Warn("keep   "), s.Faint(s.Advice(present.Line(leftover.Kept)))
		case leftover.Removed:
			action = "removed"
		case leftover.Unfetched || leftover.Unsaved:
			why = s.Bad("its work exists nowhere else")
		}
		fmt.Fprintf(&out, "  %s  %s\n", action, s.Join(present.Line(string(leftover.Kind)+" "+leftover.Name), size))
		if why != "" {
			out.WriteString("           " + why + "\n")
		}
		if leftover.LeftOut != "" {
			out.WriteString("           " + s.Faint("only there: "+present.Line(leftover.LeftOut)) + "\n")
		}
	}
	return out.String()
}
