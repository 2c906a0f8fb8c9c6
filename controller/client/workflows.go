package client

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
)

// Workflows lists the definitions that a run on computer could use, by
// precedence. Before it waits for a remote computer it gives early, if set,
// those known so far: the local ones, and the computer's as last seen.
func (c *Client) Workflows(ctx context.Context, computer string, early func([]api.Workflow)) ([]api.Workflow, error) {
	return redial(ctx, rpc.ErrGone, func() ([]api.Workflow, error) {
		return once(ctx, c, rpc.Workflows, computer, func(known []api.Workflow) error {
			if early != nil {
				early(known)
			}
			return nil
		})
	})
}

// Validate checks a workflow, and starts nothing.
func (c *Client) Validate(ctx context.Context, lookup api.Lookup) (api.Validation, error) {
	return repeatable(ctx, c, rpc.Validate, lookup)
}
