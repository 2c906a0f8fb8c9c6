package handoff

import (
	"context"

	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// SteerMethod passes a remark on to the agent that has the job.
var SteerMethod = rpc.Named[Steer, rpc.None, jobs.Receipt]("deputy.steer")

// Steer is a remark for a job of one of the deputy's runs.
type Steer struct {
	JobRef
	Remark jobs.Remark `json:"remark"`
}

// Steerer reaches the jobs of a run that the deputy drives.
func (l Line) Steerer(run string) jobs.Steerer { return steerer{line: l, run: run} }

type steerer struct {
	line Line
	run  string
}

func (s steerer) Steer(ctx context.Context, job string, remark jobs.Remark) (jobs.Receipt, error) {
	return call(ctx, s.line, "", SteerMethod, Steer{JobRef: JobRef{Run: s.run, Job: job}, Remark: remark})
}
