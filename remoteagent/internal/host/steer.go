package host

import (
	"context"
	"errors"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/codingagent"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

var _ jobs.Steerer = (*Host)(nil)

// Steer implements jobs.Steerer.
func (h *Host) Steer(ctx context.Context, id string, remark jobs.Remark) (receipt jobs.Receipt, _ error) {
	found, err := h.reach(ctx, id, nil, func(owner jobs.Host) (err error) {
		steerer, ok := owner.(jobs.Steerer)
		if !ok {
			return errors.ErrUnsupported
		}
		receipt, err = steerer.Steer(ctx, id, remark)
		return err
	})
	if found.job != nil {
		receipt = found.job.steer(remark)
	}
	return receipt, unlessLost(err)
}

func (j *job) Inbox() *task.Inbox { return &j.inbox }

func (j *job) steer(remark jobs.Remark) jobs.Receipt {
	switch {
	case j.spec.Driver == jobs.DriverShell:
		return jobs.Receipt{Refusal: "it runs a command, and has no model"}
	case j.spec.Compact:
		return jobs.Receipt{Refusal: "it only summarises a conversation"}
	}
	receipt := j.inbox.Put(remark)
	unread, _ := j.inbox.Unread()
	receipt.AfterAnswer = receipt.Taken && codingagent.ReadsLate(j.spec.Driver, unread)
	return receipt
}

// closeInbox tells the user of each remark that a job failed or was stopped too soon to read.
func (j *job) closeInbox() {
	j.inbox.Close()
	for _, remark := range j.inbox.Read() {
		j.notice("the job ended before it read your message: " + jobs.Clip(remark.Text, 1<<10))
	}
}
