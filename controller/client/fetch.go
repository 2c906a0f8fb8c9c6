package client

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
)

// Fetch brings a run's outputs into a local folder. A file that did not come is
// no error: the result tells of it. A fetch that ends early loses nothing, and the
// next goes on from there. progress may be nil.
func (c *Client) Fetch(ctx context.Context, req api.Fetch, progress func(api.FetchProgress)) (api.Fetched, error) {
	return redial(ctx, rpc.ErrGone, func() (api.Fetched, error) {
		return once(ctx, c, rpc.Fetch, req, func(now api.FetchProgress) error {
			if progress != nil {
				progress(now)
			}
			return nil
		})
	})
}
