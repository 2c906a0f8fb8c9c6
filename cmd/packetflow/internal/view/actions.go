package view

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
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
	offer(len(run.Questions) > 0, "p", "answer")
	offer(run.WaitingOn == api.OnLogin, "p", "log in")
	offer(job.ID != "" && !job.Status.Terminal(), "x", "stop job")
	offer(stoppable && job.ID != "", "X", "stop run")
	offer(stoppable && job.ID == "", "x", "stop run")
	offer(run.Status == api.Failed || run.Status == api.Paused, "r", "resume")
	offer(present.HasChange(run), "d", "diff")
	offer(present.HasChange(run) && run.Status != api.Running, "a", "apply")
	offer(true, "o", "outcome")
	return hints
}

// act does what a key asks of a run, or of job if that is set.
func (v *view) act(key string, run api.Run, job api.Job) {
	// Only a job that changed something has a change of its own.
	var changed string
	if job.DiffStat != "" || job.Unfinished || job.LeftOut != "" {
		changed = job.ID
	}
	switch {
	case key == "x" && job.ID != "":
		v.stopJob(job)
	case key == "x" || key == "X":
		v.stopRun(run)
	case key == "r":
		v.resume(run)
	case key == "p":
		v.answer(run, job)
	case (key == "d" || key == "a") && changed == "" && !present.HasChange(run):
		v.say(named(run) + " has changed no file.")
	case key == "d":
		v.diff(run, changed)
	case key == "a":
		v.apply(run, changed)
	case key == "o":
		v.ui.Push(v.outcomePage(run))
	}
}

// confirm is do, after the user's yes.
func (v *view) confirm(sure ui.Question, doing string, work func(context.Context) (string, error)) {
	sure.Choices = ui.YesOrNo
	v.ui.Put(sure, func(answer *string) {
		if answer != nil && *answer == "y" {
			v.do(doing, work)
		}
	})
}

// do runs work in the background, and shows what it says.
func (v *view) do(doing string, work func(context.Context) (string, error)) {
	v.busy, v.news = v.busy+1, func(present.Style) string { return doing }
	go func() {
		said, err := work(v.ctx)
		v.ui.Post(v.ctx, func() {
			v.busy, v.news = v.busy-1, nil
			if err != nil {
				v.news = ui.Problem(err)
			} else if said != "" {
				v.news = func(s present.Style) string { return s.Good("✓ ") + present.Line(said) }
			}
		})
	}()
}

func (v *view) say(text string) {
	v.news = func(s present.Style) string { return s.Warn("! ") + present.Line(text) }
}

func named(run api.Run) string { return present.Line(run.Workflow + " " + run.ID) }

func (v *view) stopJob(job api.Job) {
	name := present.JobName(job)
	if job.Status.Terminal() {
		v.say(name + " has ended. X stops the whole run.")
		return
	}
	sure := ui.Question{Title: "Stop the job " + name + "?", Body: "Its workflow will see a failed call."}
	v.confirm(sure, "stopping "+name, func(ctx context.Context) (string, error) {
		job, err := v.client.StopJob(ctx, job.ID)
		if err == nil && !job.Status.Terminal() {
			err = errors.New("the stop is pending: " + job.Computer + " is told when it can be reached")
		}
		return name + " is " + string(job.Status), err
	})
}

func (v *view) stopRun(run api.Run) {
	if run.Status != api.Running && run.Status != api.Paused {
		v.say(named(run) + " has ended.")
		return
	}
	sure := ui.Question{Title: "Stop " + named(run) + "?", Body: "A cancelled run cannot be resumed."}
	if run.StopRequested {
		sure = ui.Question{Title: "Abandon " + named(run) + "?", Body: "Its stop is pending. This ends it now, with its jobs marked lost."}
	}
	v.confirm(sure, "stopping "+named(run), func(ctx context.Context) (string, error) {
		runs, err := v.client.Stop(ctx, api.Stop{RunRef: api.RunRef{Run: run.ID}, Abandon: run.StopRequested})
		if err != nil {
			return "", err
		}
		if runs[0].Status == api.Running {
			return "", errors.New("the stop is pending, since " + run.Computer + " cannot be reached: X abandons the run")
		}
		return named(run) + " is " + string(runs[0].Status), nil
	})
}

func (v *view) resume(run api.Run) {
	if run.Status != api.Failed && run.Status != api.Paused {
		v.say("Only a failed or paused run can be resumed here.")
		return
	}
	v.do("resuming "+named(run), func(ctx context.Context) (string, error) {
		_, err := v.client.Resume(ctx, api.Resume{RunRef: api.RunRef{Run: run.ID}})
		return named(run) + " goes on", err
	})
}

func (v *view) answer(run api.Run, job api.Job) {
	if run.WaitingOn == api.OnLogin {
		v.do("logging in", func(ctx context.Context) (string, error) {
			return "logged in to " + run.Computer, v.client.Login(ctx, api.RunRef{Run: run.ID})
		})
		return
	}
	question, ok := questionOf(run, job.ID)
	if !ok {
		question, ok = questionOf(run, "")
	}
	if !ok {
		v.say("Nothing waits for an answer.")
		return
	}
	v.ui.Put(ui.Permission(question.Label, question), func(key *string) {
		if key != nil {
			v.do("answering", func(ctx context.Context) (string, error) {
				return "", v.client.Answer(ctx, api.Answer{Job: question.Job, ID: question.ID, Allow: *key == "y"})
			})
		}
	})
}

// maxPatch is the most of a diff that is held in memory to be shown.
const maxPatch = 64 << 20

type patchBuffer struct{ strings.Builder }

func (b *patchBuffer) Write(chunk []byte) (int, error) {
	if b.Len()+len(chunk) > maxPatch {
		return 0, fmt.Errorf("the diff is over %d MiB: write it to a file with `packetflow workflows diff`", maxPatch>>20)
	}
	return b.Builder.Write(chunk)
}

func (v *view) diff(run api.Run, job string) {
	v.do("fetching the diff", func(ctx context.Context) (string, error) {
		var patch patchBuffer
		change, err := v.client.Diff(ctx, api.ChangeRef{RunRef: api.RunRef{Run: run.ID}, Job: job}, &patch)
		if err != nil || patch.Len() == 0 {
			return withCaveats("the run "+present.Unchanged(change), change), err
		}
		v.ui.Post(ctx, func() { v.ui.Push(v.diffPage(run, change, patch.String())) })
		return "", nil
	})
}

func (v *view) apply(run api.Run, job string) {
	sure := ui.Question{Title: "Apply the change of " + named(run) + "?", Body: "It changes files in " + v.client.Dir + ", and commits nothing."}
	for _, other := range run.Jobs {
		if other.ID == job && other.Verification == api.NotPassed {
			sure.Body += "\nThis attempt failed its verification."
		}
	}
	v.confirm(sure, "applying", func(ctx context.Context) (string, error) {
		applied, err := v.client.Apply(ctx, api.ChangeRef{RunRef: api.RunRef{Run: run.ID}, Job: job})
		files := jobs.Clip(strings.Join(applied.Files, ", "), 200)
		switch {
		case err != nil:
			return "", err
		case applied.Conflict:
			return "", fmt.Errorf("nothing was changed, since the work conflicts in %s: the local branch %s holds it", files, applied.LocalBranch)
		case applied.Base == applied.Commit:
			return withCaveats("the run "+present.Unchanged(applied.Change), applied.Change), nil
		case len(applied.Files) == 0:
			return withCaveats("this checkout has the change already", applied.Change), nil
		}
		return withCaveats("applied to "+files, applied.Change), nil
	})
}

func withCaveats(news string, change api.Change) string {
	return strings.Join(append([]string{news}, present.Caveats(change)...), "; ")
}
