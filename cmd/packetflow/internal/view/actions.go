package view

import (
	"context"
	"errors"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

// actions are the keys that are of use for a run, and the job under the cursor.
func actions(run api.Run, job api.Job) (hints []ui.Hint) {
	offer := func(ok bool, key, does string) {
		if ok {
			hints = append(hints, ui.Hint{Key: key, Does: does})
		}
	}
	stoppable := run.Status == api.Running || run.Status == api.Paused
	takeable := hasWork(run) && run.Status != api.Running || present.HasWork(job)
	offer(len(run.Questions) > 0, "p", "answer")
	offer(run.WaitingOn == api.OnLogin, "p", "log in")
	offer(present.AwaitsKey(run.RunSummary), "H", "send key")
	_, listens := listener(run, job)
	offer(listens, "s", "say")
	offer(job.ID != "" && !job.Status.Terminal(), "x", "stop job")
	offer(stoppable && job.ID != "", "X", "stop run")
	offer(stoppable && job.ID == "", "x", "stop run")
	offer(run.Status == api.Failed || run.Status == api.Paused, "r", "resume")
	offer(present.CanHandOff(run.RunSummary), "H", "hand off")
	offer(hasWork(run) || present.HasWork(job), "d", "diff")
	offer(takeable, "a", "apply")
	offer(present.HasOutputs(run), "F", "fetch")
	offer(canContinue(run), "c", "continue")
	offer(true, "o", "outcome")
	offer(takeable, "b", "branch")
	offer(job.ID != "" && job.Status != jobs.Queued, "!", "shell")
	return hints
}

// act does what a key asks of a run, or of job if that is set.
func (v *view) act(key string, run api.Run, job api.Job) {
	switch {
	case v.take(key, run, selectionOf(run, job)):
	case key == "x" && job.ID != "":
		v.stopJob(job)
	case key == "x" || key == "X":
		v.stopRun(run)
	case key == "!":
		v.shell(job)
	case key == "s":
		v.tell(run, job)
	case key == "r" || key == "R":
		v.resume(run, key == "R")
	case key == "c":
		v.followUp(run, job)
	case key == "F":
		v.fetch(run)
	case key == "H":
		v.handOff(run)
	case key == "p":
		v.answer(run, job)
	case key == "o":
		v.ui.Push(v.outcomePage(run))
	}
}

func named(run api.Run) string { return present.Line(run.Workflow + " " + run.ID) }

func (v *view) stopJob(job api.Job) {
	name := present.JobName(job)
	if job.Status.Terminal() {
		v.warn(name + " has ended. X stops the whole run.")
		return
	}
	sure := ui.Question{Title: "Stop the job " + name + "?", Body: "Its workflow will see a failed call."}
	v.confirm(sure, "stopping "+name, func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		job, err := controller.StopJob(ctx, job.ID)
		if err == nil && !job.Status.Terminal() {
			err = errors.New("the stop is pending: " + job.Computer + " is told when it can be reached")
		}
		return done(name + " is " + string(job.Status)), err
	})
}

func (v *view) stopRun(run api.Run) {
	if run.Status != api.Running && run.Status != api.Paused {
		v.warn(named(run) + " has ended.")
		return
	}
	sure := ui.Question{Title: "Stop " + named(run) + "?", Body: "A cancelled run cannot be resumed."}
	if run.StopRequested {
		sure = ui.Question{Title: "Abandon " + named(run) + "?", Body: "Its stop is pending. This ends it now, with its jobs marked lost."}
		if present.HandedOff(run.RunSummary) {
			sure.Body += "\n" + run.Computer + " drives the run, and goes on with it until it hears of the stop."
		}
	}
	v.confirm(sure, "stopping "+named(run), func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		runs, err := controller.Stop(ctx, api.Stop{RunRef: api.RunRef{Run: run.ID}, Abandon: run.StopRequested})
		if err != nil {
			return nil, err
		}
		if runs[0].Status == api.Running {
			return nil, errors.New("the stop is pending, since " + run.Computer + " cannot be reached: X abandons the run")
		}
		return done(named(run) + " is " + string(runs[0].Status)), nil
	})
}

func (v *view) resume(run api.Run, sync bool) {
	if run.Status != api.Failed && run.Status != api.Paused {
		v.warn("Only a failed or paused run can be resumed here.")
		return
	}
	doing := "resuming " + named(run)
	v.do(doing, v.offeringKey(run, doing, func(ctx context.Context, controller *client.Client, sendKey *bool) (api.Run, error) {
		return controller.Resume(ctx, api.Resume{RunRef: api.RunRef{Run: run.ID}, Sync: sync, SendKey: sendKey})
	}))
}

func (v *view) answer(run api.Run, job api.Job) {
	if run.WaitingOn == api.OnLogin {
		v.do("logging in", func(ctx context.Context, controller *client.Client) (ui.Render, error) {
			return done("logged in to " + run.Computer), controller.Login(ctx, api.RunRef{Run: run.ID})
		})
		return
	}
	question, ok := questionOf(run, job.ID)
	if !ok {
		question, ok = questionOf(run, "")
	}
	if !ok && !run.Seen.IsZero() {
		v.warn(run.Computer + " drives the run and cannot be reached, so none of its questions can be answered now.")
		return
	}
	if !ok {
		v.warn("Nothing waits for an answer.")
		return
	}
	v.ui.Put(ui.Permission(question.Label, question), func(key *string) {
		if key != nil {
			v.do("answering", func(ctx context.Context, controller *client.Client) (ui.Render, error) {
				return nil, controller.Answer(ctx, api.Answer{Job: question.Job, ID: question.ID, Allow: *key == "y"})
			})
		}
	})
}
