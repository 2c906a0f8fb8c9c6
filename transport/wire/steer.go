package wire

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

const methodSteer method = "steer"

type steerParams struct {
	Job    string      `json:"job"`
	Remark jobs.Remark `json:"remark"`
}

var _ jobs.Steerer = (*client)(nil)

// Steer takes CodeInvalid to mean that the agent lacks the method, since one
// that has it puts its refusals in the receipt.
func (c *client) Steer(ctx context.Context, job string, remark jobs.Remark) (jobs.Receipt, error) {
	receipt, err := call[jobs.Receipt](ctx, c, methodSteer, steerParams{Job: job, Remark: remark})
	if jobs.CodeOf(err) == jobs.CodeInvalid {
		return jobs.Receipt{Refusal: "it runs under the agent of an older packetflow"}, nil
	}
	return receipt, err
}

func dispatchSteer(in *incoming, host jobs.Host) error {
	steerer, ok := host.(jobs.Steerer)
	if !ok {
		return jobs.Errorf(jobs.CodeInvalid, "this agent takes no messages for jobs")
	}
	return serve(in, func(ctx context.Context, p steerParams) (jobs.Receipt, error) {
		return steerer.Steer(ctx, p.Job, p.Remark)
	})
}
