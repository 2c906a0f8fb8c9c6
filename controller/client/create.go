package client

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
)

// Create starts a run in which an agent writes a script and saves it.
func (c *Client) Create(ctx context.Context, create api.Create) (api.Run, error) {
	return once(ctx, c, rpc.Create, create, nil)
}
