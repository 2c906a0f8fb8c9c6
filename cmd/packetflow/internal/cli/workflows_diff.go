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
	var ref api.ChangeRef
	cmd := &cobra.Command{
		Use:   "diff RUN",
		Short: "Print a run's change as a patch",
		RunE:  func(cmd *cobra.Command, _ []string) error { return c.diff(cmd.Context(), ref) },
	}
	c.takesChange(cmd, &ref)
	return cmd
}

func (c *invocation) takesChange(cmd *cobra.Command, ref *api.ChangeRef) {
	c.takesRun(cmd, &ref.RunRef)
	cmd.Flags().StringVar(&ref.Job, "job", "", "take the change of this `JOB` (default: the one that passed, else the only one)")
	completeFlag(cmd, "job", c.completeJobs)
}

func (c *invocation) diff(ctx context.Context, ref api.ChangeRef) error {
	var whole strings.Builder
	painter := &patchPainter{out: c.Out, patch: present.Patch{Style: c.Out.Style()}}
	var to io.Writer = c.Out
	switch {
	case c.json:
		to = &whole
	case c.Out.Terminal:
		to = painter
	}
	change, err := c.Client.Diff(ctx, ref, to)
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
