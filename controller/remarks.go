package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// remarks serves the call that brings a user's message to a running job. Nothing
// is stored here: the client repeats the call with the same id, the agent takes
// each id once, and after the job's end its transcript tells which it read.
type remarks runs

// settlePause is the wait for a job that is running here and not on its computer,
// as it is for a moment at its start and at its end.
const settlePause = 100 * time.Millisecond

func (r remarks) tell(ctx context.Context, user site.User, req api.Remark) (api.Told, error) {
	if err := checkSaid(api.Say{Text: req.Text}); err != nil {
		return api.Told{}, err
	}
	if req.ID == "" {
		return api.Told{}, jobs.Errorf(jobs.CodeInvalid, "the message has no id")
	}
	for {
		job, err := r.catalog.JobOrTop(ctx, user, req.Job)
		told := api.Told{Job: job, Remark: req.ID}
		switch {
		case err != nil:
			return told, err
		case job.ID == job.Run:
			return told, jobs.Errorf(jobs.CodeInvalid, "%s is not a single job: `packetflow jobs list --run %[1]s` lists its jobs", job.ID)
		case job.Model == "shell" || strings.HasPrefix(job.Model, "shell/"):
			return told, jobs.Errorf(jobs.CodeInvalid,
				"%s runs a command, and has no model to read a message: `packetflow jobs logs %[1]s` shows its output", job.ID)
		case job.Status.Terminal():
			return told, r.checkRead(ctx, user, job, req)
		case job.Status == jobs.Queued:
			return told, jobs.Errorf(jobs.CodeInvalid,
				"%s has not started, so nothing was sent: say it once `packetflow jobs show %[1]s` has it running", job.ID)
		}

		receipt, err := r.send(ctx, user, job, req)
		switch {
		case err != nil:
			return told, err
		case receipt.Taken:
			told.AfterAnswer = receipt.AfterAnswer
			return told, nil
		case receipt.Refusal != "":
			return told, jobs.Errorf(jobs.CodeInvalid,
				"%s takes no message, since %s: `packetflow jobs logs %[1]s --follow` follows it", job.ID, receipt.Refusal)
		}
		req.Job, req.Again = job.ID, true
		select {
		case <-time.After(settlePause):
		case <-ctx.Done():
			return told, context.Cause(ctx)
		}
	}
}

// send offers the message to the job's agent. A computer that is out of reach is
// an error only while the job cannot have the message. After that it waits for
// the link, since only the agent knows whether the message arrived.
func (r remarks) send(ctx context.Context, user site.User, job api.Job, req api.Remark) (jobs.Receipt, error) {
	rec, err := r.group.Record(job.Run)
	if err != nil {
		return jobs.Receipt{}, err
	}
	computer := rec.Manifest.Place.Computer
	link := r.planner.Sites.Pool.Link(computer)
	defer link.Hold()()
	if err := link.Connect(ctx, user.Login()); err != nil && !req.Again {
		return jobs.Receipt{}, jobs.Errorf(jobs.CodeOf(err), "the message was not sent: %v", err)
	}
	slow := time.AfterFunc(2*time.Second, func() {
		user.Notice("Waiting for " + computer.Name + " to confirm it. If you give up now, the job may still read the message.")
	})
	defer slow.Stop()

	steerer := link.Steerer()
	if rec.Handover != nil && !rec.Handover.Sending {
		// On Slurm the job is in the deputy's allocation, which this laptop may know by other options.
		steerer = r.catalog.Deputies.To(computer).Steerer(job.Run)
	}
	return steerer.Steer(ctx, job.ID, jobs.Remark{ID: req.ID, Text: req.Text})
}

// checkRead fails for a job that has ended, unless it had read the message by then.
func (r remarks) checkRead(ctx context.Context, user site.User, job api.Job, req api.Remark) error {
	if req.Again {
		read := false
		_, err := r.catalog.Transcript(ctx, user, api.Logs{Job: job.ID}, func(events []jobs.Event) error {
			read = read || slices.ContainsFunc(events, func(e jobs.Event) bool { return e.Message != nil && e.Message.Remark == req.ID })
			return nil
		})
		if read || err != nil {
			return err
		}
	}
	return jobs.Errorf(jobs.CodeInvalid, "%s has ended, and has not read the message: %s", job.ID, r.followUp(job))
}

// followUp says how the user can still be heard, now that a job has ended.
func (r remarks) followUp(job api.Job) string {
	if strings.HasPrefix(job.Run, catalog.ConversationPrefix) {
		return "`packetflow --resume " + job.Run + "` goes on with its conversation"
	}
	if r.group.Running(job.Run) != nil {
		return "`packetflow jobs list --run " + job.Run + "` shows the jobs that still run"
	}
	if job.Role == api.Work && job.TaskType != api.SubagentChild {
		return "`packetflow workflows continue " + job.Run + " --job " + job.ID + " TEXT` says it in a new run"
	}
	return "`packetflow workflows show " + job.Run + "` says how to go on"
}
