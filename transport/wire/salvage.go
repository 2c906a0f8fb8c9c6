package wire

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

const methodSalvage method = "salvage"

type salvageParams struct {
	Run string `json:"run"`
	Job string `json:"job,omitempty"`
}

var _ jobs.Salvager = (*client)(nil)

func (c *client) Salvage(ctx context.Context, run, job string) (*jobs.Change, error) {
	return call[*jobs.Change](ctx, c, methodSalvage, salvageParams{Run: run, Job: job})
}

func dispatchSalvage(in *incoming, host jobs.Host) error {
	salvager, ok := host.(jobs.Salvager)
	if !ok {
		return jobs.Errorf(jobs.CodeInvalid, "this agent cannot get at unfinished work")
	}
	return serve(in, func(ctx context.Context, p salvageParams) (*jobs.Change, error) {
		return salvager.Salvage(ctx, p.Run, p.Job)
	})
}
