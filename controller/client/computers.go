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

// Doctor checks the setup here and on a computer. A failed check is no error.
func (c *Client) Doctor(ctx context.Context, computer string) (api.Diagnosis, error) {
	return repeatable(ctx, c, rpc.Doctor, computer)
}

// AddComputer checks and registers a computer. Fingerprint, if set, is the
// host key to expect.
func (c *Client) AddComputer(ctx context.Context, computer api.Computer) (api.Computer, error) {
	return once(ctx, c, rpc.AddComputer, computer, nil)
}

// Computers lists the registered computers, and connects to none.
func (c *Client) Computers(ctx context.Context) ([]api.Computer, error) {
	return repeatable(ctx, c, rpc.Computers, rpc.None{})
}

// ComputerStatus connects to a computer and reports on it.
func (c *Client) ComputerStatus(ctx context.Context, name string) (api.ComputerStatus, error) {
	return repeatable(ctx, c, rpc.ComputerStatus, name)
}

// RemoveComputer forgets a computer that has no running run.
func (c *Client) RemoveComputer(ctx context.Context, name string) (api.Computer, error) {
	return once(ctx, c, rpc.RemoveComputer, name, nil)
}
