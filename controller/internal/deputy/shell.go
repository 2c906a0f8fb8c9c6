package deputy

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

func (d *Deputy) shell(ctx context.Context, peer *rpc.Peer, req api.Shell, send func(jobs.ShellOutput) error) (jobs.ShellExit, error) {
	shell, computer, err := d.Catalog.Shell(req, nil)
	if err != nil {
		return jobs.ShellExit{}, err
	}
	link := d.Pool.Link(computer)
	defer link.Hold()()
	return link.Sheller().Shell(ctx, shell, peer.Input(), send)
}
