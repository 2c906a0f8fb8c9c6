package client

import (
	"context"
	"errors"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// Shell runs a shell in a job's folder until that exits, or ctx ends. Send nothing on
// input before the shell has Opened, and keep to jobs.ShellWindow. The controller sends the pulse.
func (c *Client) Shell(
	ctx context.Context, shell api.Shell, input <-chan jobs.ShellInput, output func(jobs.ShellOutput) error,
) (jobs.ShellExit, error) {
	exit, err := call(ctx, c, rpc.Shell, shell, rpc.Handlers[jobs.ShellOutput]{Item: output, Input: input})
	if errors.Is(err, rpc.ErrGone) {
		err = jobs.Errorf(jobs.CodeFailed,
			"the controller has exited, which ends the shell but not the job: `packetflow jobs shell %s` opens another", shell.Job)
	}
	return exit, err
}
