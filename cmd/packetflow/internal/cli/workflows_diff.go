package cli

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsDiff() *cobra.Command {
	var (
		selection api.Selection
		stat      bool
	)
	cmd := &cobra.Command{
		Use:   "diff RUN",
		Short: "Print a run's change as a patch",
		Example: `  packetflow workflows diff last --stat
  packetflow workflows diff last --job job_k3x9`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if stat {
				return c.diffStat(cmd.Context(), selection)
			}
			return c.diff(cmd.Context(), selection)
		},
	}
	c.takesChange(cmd, &selection)
	cmd.Flags().BoolVar(&stat, "stat", false, "list what each job changed, in place of the patch")
	return cmd
}

func (c *invocation) diffStat(ctx context.Context, selection api.Selection) error {
	stat, err := c.Client.DiffStat(ctx, selection)
	if err != nil {
		return err
	}
	err = report(c, stat, func(s present.Style) string { return s.DiffStat(stat) })
	if err != nil || c.json {
		return err
	}
	if stat.Change != nil {
		c.warnOf(*stat.Change)
	} else if stat.Obstacle == "" {
		// The run has no one change, so the user's next question is whether its jobs merge.
		// That has no answer while it runs, or if none passed.
		stat, _ = c.Client.DiffStat(ctx, api.Selection{ChangeRef: api.ChangeRef{RunRef: api.RunRef{Run: stat.Run}}, AllPassed: true})
		if stat.Change != nil {
			c.note("The jobs that passed do not conflict. To take all of them: " + c.typed("workflows apply", stat.Run, "--all-passed"))
		}
	}
	if stat.Obstacle != "" {
		c.progress.Print(c.Err.Style().Warning(present.Line(stat.Obstacle)))
	}
	return nil
}

func (c *invocation) diff(ctx context.Context, selection api.Selection) error {
	var whole strings.Builder
	painter := &patchPainter{out: c.Out, patch: present.Patch{Style: c.Out.Style()}}
	var to io.Writer = c.Out
	switch {
	case c.json:
		to = &whole
	case c.Out.Terminal:
		to = painter
	}
	change, err := c.Client.DiffSelection(ctx, selection, to)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(struct {
			api.Change
			Patch string `json:"patch"`
		}{change, whole.String()})
	}
	if change.Base == change.Commit {
		c.note("The run " + present.Unchanged(change) + ".")
	}
	c.warnOf(change)
	return nil
}

func (c *invocation) warnOf(change api.Change) {
	for _, caveat := range present.Caveats(change) {
		c.progress.Print(c.Err.Style().Warning(caveat))
	}
}

// patchPainter colours a patch as it arrives. Git ends every line of one.
type patchPainter struct {
	out     io.Writer
	patch   present.Patch
	pending []byte
}

func (p *patchPainter) Write(chunk []byte) (int, error) {
	p.pending = append(p.pending, chunk...)
	end := bytes.LastIndexByte(chunk, '\n')
	if end < 0 {
		return len(chunk), nil
	}
	end += len(p.pending) - len(chunk)
	var painted strings.Builder
	for line := range strings.SplitSeq(string(p.pending[:end]), "\n") {
		painted.WriteString(p.patch.Line(line) + "\n")
	}
	p.pending = p.pending[end+1:]
	_, err := io.WriteString(p.out, painted.String())
	return len(chunk), err
}
