package wire

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

const methodCombine method = "combine"

var _ jobs.Combiner = (*client)(nil)

func (c *client) Combine(ctx context.Context, req jobs.Combine) (jobs.Combined, error) {
	return call[jobs.Combined](ctx, c, methodCombine, req)
}

func dispatchCombine(in *incoming, host jobs.Host) error {
	combiner, ok := host.(jobs.Combiner)
	if !ok {
		return jobs.Errorf(jobs.CodeInvalid, "this agent cannot merge the work of jobs")
	}
	return serve(in, combiner.Combine)
}
