package handoff

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// ShellMethod opens a shell for a job of one of the deputy's runs. It is the one call that cannot be repeated.
var ShellMethod = rpc.Named[api.Shell, jobs.ShellOutput, jobs.ShellExit]("deputy.shell")

// Shell is as in jobs.Sheller.
func (l Line) Shell(
	ctx context.Context, shell api.Shell, input <-chan jobs.ShellInput, output func(jobs.ShellOutput) error,
) (jobs.ShellExit, error) {
	conn, err := l.Deputy().Dial(ctx, "")
	if err != nil {
		return jobs.ShellExit{}, err
	}
	exit, err := ShellMethod.Call(ctx, conn, rpc.Caller{}, shell, rpc.Handlers[jobs.ShellOutput]{Item: output, Input: input})
	err = agentsReason(err)
	if Cut(err) {
		err = jobs.ErrShellCut
	}
	return exit, err
}
