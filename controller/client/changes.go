package client

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// Diff writes a run's change to w as a patch.
func (c *Client) Diff(ctx context.Context, ref api.ChangeRef, w io.Writer) (api.Change, error) {
	return c.DiffSelection(ctx, api.Selection{ChangeRef: ref}, w)
}

// DiffSelection is Diff for a change that may be the merge of several jobs'.
func (c *Client) DiffSelection(ctx context.Context, selection api.Selection, w io.Writer) (api.Change, error) {
	return once(ctx, c, rpc.Diff, selection, func(chunk []byte) error {
		_, err := w.Write(chunk)
		return err
	})
}

// DiffStat says what each of the selected jobs changed. If none is selected, it lists all that write.
func (c *Client) DiffStat(ctx context.Context, selection api.Selection) (api.DiffStat, error) {
	return repeatable(ctx, c, rpc.Stat, selection)
}

// Apply brings a run's change into the local checkout. A conflict is no
// error: it is reported in the result. If ctx ends, Apply still waits a little
// for the checkout to have all of the change or none.
func (c *Client) Apply(ctx context.Context, ref api.ChangeRef) (api.Applied, error) {
	return c.ApplySelection(ctx, api.Apply{Selection: api.Selection{ChangeRef: ref}})
}

// ApplySelection is Apply for any selection, and may make a branch or write conflict markers.
func (c *Client) ApplySelection(ctx context.Context, apply api.Apply) (api.Applied, error) {
	if apply.ID == "" {
		apply.ID = strings.ToLower(rand.Text()[:12])
	}
	// Applying twice changes nothing more, so it may be repeated.
	return redial(ctx, rpc.ErrGone, func() (api.Applied, error) {
		return call(ctx, c, rpc.Apply, apply, rpc.Handlers[rpc.None]{Linger: applyLinger})
	})
}

// applyLinger is far longer than the renames of a large change take to undo.
const applyLinger = 10 * time.Second

// Prune lists what ended runs have left on a computer, and may remove it.
func (c *Client) Prune(ctx context.Context, prune api.Prune) ([]jobs.Leftover, error) {
	return c.PruneRuns(ctx, api.PruneRuns{Prune: prune})
}

// PruneRuns is Prune for the runs that it names, or for all if it names none.
func (c *Client) PruneRuns(ctx context.Context, prune api.PruneRuns) ([]jobs.Leftover, error) {
	return once(ctx, c, rpc.Prune, prune, nil)
}
