package client

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
)

// EditComputer checks and stores a change to a registered computer.
func (c *Client) EditComputer(ctx context.Context, edit api.EditComputer) (api.EditedComputer, error) {
	return once(ctx, c, rpc.EditComputer, edit, nil)
}

// Models lists the names of models that the settings and the user's keys give for a computer. It asks no service.
func (c *Client) Models(ctx context.Context, computer string) ([]api.Model, error) {
	return repeatable(ctx, c, rpc.Models, computer)
}
