package view

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

// hasWork reports whether a run has a change, a lost job's files, or files that no commit holds.
func hasWork(run api.Run) bool {
	return present.HasChange(run) || run.Change != nil && run.Change.LeftOut != "" || slices.ContainsFunc(run.Jobs, func(job api.Job) bool {
		return job.Unfinished || job.LeftOut != "" && job.Status == jobs.Completed
	})
}

// noWork says why a run has no change of its own.
func noWork(run api.Run) string {
	switch {
	case slices.ContainsFunc(run.Jobs, present.HasWork):
		return "No job that changed a file has completed. With the cursor on one, d shows what it left."
	case run.Status == api.Running:
		return named(run) + " has no change yet."
	}
	return named(run) + " has changed no file."
}

// omissions name the lost jobs whose files are not in the run's own change.
func omissions(run api.Run, asked string, change api.Change) (said []string) {
	for _, job := range run.Jobs {
		if asked == "" && job.Unfinished && job.ID != change.Job && !change.Unfinished {
			said = append(said, "the unfinished work of the lost job "+present.JobName(job)+" is not in this: d on that job shows it")
		}
	}
	return said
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
	v.do("fetching the diff", func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		var patch patchBuffer
		change, err := controller.Diff(ctx, api.ChangeRef{RunRef: api.RunRef{Run: run.ID}, Job: job}, &patch)
		caveats := slices.Concat(present.Caveats(change), omissions(run, job, change))
		if err != nil || patch.Len() == 0 {
			return done("the run "+present.Unchanged(change), caveats...), err
		}
		v.ui.Post(ctx, func() { v.ui.Push(v.diffPage(run, change, caveats, patch.String())) })
		return nil, nil
	})
}

func (v *view) apply(run api.Run, job string) {
	sure := ui.Question{
		Title: "Apply the change of " + named(run) + "?", Body: "It changes files in " + v.client.Dir + ", and commits nothing.",
	}
	if job == "" && run.Weakened != "" {
		sure.Body += "\nNote that " + present.Weakens(run.Weakened) + "."
	}
	for _, other := range run.Jobs {
		if other.ID == job && other.Weakened != "" {
			sure.Body += "\nNote that " + present.Weakens(other.Weakened) + "."
		}
		if other.ID == job && other.Verification == api.NotPassed {
			sure.Body += "\nThis attempt failed its verification."
		}
		if present.HasWork(other) && other.Status != jobs.Completed && (other.ID == job || job == "" && !present.HasChange(run)) {
			sure.Body += "\nThe work of " + present.JobName(other) + " is unfinished: that job did not complete."
		}
	}
	v.confirm(sure, "applying", func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		// What apply has to add, such as a file that stays a Git LFS pointer, comes as notices.
		var notices []string
		controller.Notice = func(text string) { notices = append(notices, text) }
		applied, err := controller.Apply(ctx, api.ChangeRef{RunRef: api.RunRef{Run: run.ID}, Job: job})
		files, caveats := jobs.Clip(strings.Join(applied.Files, ", "), 200), slices.Concat(present.Caveats(applied.Change), notices)
		switch {
		case err != nil:
			return nil, err
		case applied.Conflict:
			return nil, fmt.Errorf("nothing was changed, since the work conflicts in %s: the local branch %s holds it", files, applied.LocalBranch)
		case applied.Base == applied.Commit:
			return done("nothing to apply: the run "+present.Unchanged(applied.Change), caveats...), nil
		case len(applied.Files) == 0:
			return done("this checkout has the change already", caveats...), nil
		}
		return done("applied to "+files, caveats...), nil
	})
}

// jobCaveat says what a job left that is not a finished change. It is empty if there is nothing.
func jobCaveat(job api.Job) string {
	switch {
	case job.Unfinished:
		return "its work is unfinished: d on the job shows what it had written, and a applies that"
	case job.Weakened != "":
		return present.Weakens(job.Weakened)
	case job.LeftOut != "":
		return present.LeftOut(job.LeftOut, job.Worktree)
	}
	return ""
}
