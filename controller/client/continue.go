package client

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
)

// Continue starts a run that follows up on a job of an earlier one.
func (c *Client) Continue(ctx context.Context, req api.Continue) (api.Run, error) {
	if req.ID == "" {
		req.ID = api.NewRunID()
	}
	return repeatable(ctx, c, rpc.Continue, req)
}
