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
func omissions(run api.Run, asked api.Selection, change api.Change) (said []string) {
	for _, job := range run.Jobs {
		if len(asked.Jobs) == 0 && job.Unfinished && job.ID != change.Job && !change.Unfinished {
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
		return 0, fmt.Errorf("the diff is over %d MiB: write it to a file with `packetflow workflows diff RUN`", maxPatch>>20)
	}
	return b.Builder.Write(chunk)
}

func wholeRun(run api.Run) api.Selection {
	return api.Selection{ChangeRef: api.ChangeRef{RunRef: api.RunRef{Run: run.ID}}}
}

// selectionOf is the change of job if that has one, and else the run's own, or that of all its jobs that passed.
func selectionOf(run api.Run, job api.Job) api.Selection {
	selection := wholeRun(run)
	if present.HasWork(job) {
		selection.Jobs = []string{job.ID}
	} else {
		selection.AllPassed = present.NeedsSelection(run) && len(present.PassedWriters(run)) > 0
	}
	return selection
}

// take does what d, a or b asks with a selection, and reports whether key is one of those.
func (v *view) take(key string, run api.Run, selection api.Selection) bool {
	do, known := map[string]func(api.Run, api.Selection){"d": v.diff, "a": v.apply, "b": v.branch}[key]
	switch {
	case known && len(selection.Jobs) == 0 && !hasWork(run):
		v.warn(noWork(run))
	case known:
		do(run, selection)
	}
	return known
}

func (v *view) diff(run api.Run, selection api.Selection) {
	v.do("fetching the diff", func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		var patch patchBuffer
		change, err := controller.DiffSelection(ctx, selection, &patch)
		caveats := slices.Concat(present.Caveats(change), omissions(run, selection, change))
		if err != nil || patch.Len() == 0 {
			return done("the run "+present.Unchanged(change), caveats...), err
		}
		v.ui.Post(ctx, func() { v.ui.Push(v.diffPage(run, selection, change, caveats, patch.String())) })
		return nil, nil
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
