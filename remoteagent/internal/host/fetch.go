package host

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/outputs"
)

// ListOutputs implements jobs.OutputSource.
func (h *Host) ListOutputs(ctx context.Context, of []jobs.Input, yield func([]jobs.OutputEntry) error) ([]string, error) {
	return outputs.In(h.stateDir).ListOutputs(ctx, of, yield)
}

// ReadOutputs implements jobs.OutputSource.
func (h *Host) ReadOutputs(ctx context.Context, read jobs.OutputRead, buffer []byte) ([]jobs.OutputPart, error) {
	return outputs.In(h.stateDir).ReadOutputs(ctx, read, buffer)
}

// MarkOutputsFetched implements jobs.OutputSource.
func (h *Host) MarkOutputsFetched(ctx context.Context, fetched []jobs.OutputMark) error {
	return outputs.In(h.stateDir).MarkOutputsFetched(ctx, fetched)
}
