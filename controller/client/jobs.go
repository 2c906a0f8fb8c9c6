package client

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// Jobs lists sessions of the task tree, those of the newest run first.
func (c *Client) Jobs(ctx context.Context, list api.ListJobs) ([]api.Job, error) {
	return repeatable(ctx, c, rpc.Jobs, list)
}

// Job returns the session with this id or unique prefix.
func (c *Client) Job(ctx context.Context, id string) (api.JobDetail, error) {
	return repeatable(ctx, c, rpc.Job, id)
}

// Logs passes a job's events to yield in order, and returns the job.
func (c *Client) Logs(ctx context.Context, logs api.Logs, yield func([]jobs.Event) error) (api.Job, error) {
	return redial(ctx, rpc.ErrGone, func() (api.Job, error) {
		return once(ctx, c, rpc.Logs, logs, func(events []jobs.Event) error {
			for _, e := range events {
				logs.After = max(logs.After, e.Seq)
			}
			return yield(events)
		})
	})
}

// StopJob cancels one job, and waits for it as Stop does.
func (c *Client) StopJob(ctx context.Context, id string) (api.Job, error) {
	return repeatable(ctx, c, rpc.StopJob, id)
}

// Tell gives a running job a message, which it reads once, at its next turn. A
// job that would never read it gives jobs.CodeInvalid. If the link drops while the
// message is on its way, Tell waits until the computer can say what became of it.
func (c *Client) Tell(ctx context.Context, remark api.Remark) (api.Told, error) {
	if remark.ID == "" {
		remark.ID = "say_" + strings.ToLower(rand.Text()[:10])
	}
	return redial(ctx, rpc.ErrGone, func() (api.Told, error) {
		told, err := once(ctx, c, rpc.Tell, remark, nil)
		remark.Again = true
		return told, err
	})
}

// Answer settles a permission question. One that is no longer open gives
// jobs.CodeNotFound.
func (c *Client) Answer(ctx context.Context, answer api.Answer) error {
	_, err := repeatable(ctx, c, rpc.Answer, answer)
	return err
}
