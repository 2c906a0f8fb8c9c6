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

func (v *view) apply(run api.Run, selection api.Selection) {
	sure := ui.Question{
		Title: "Apply the change of " + named(run) + "?",
		Body:  "It changes files in " + v.client.Dir + ", and commits nothing." + aboutSelection(run, selection),
	}
	v.confirm(sure, "applying", v.applying(api.Apply{Selection: selection}))
}

func (v *view) branch(run api.Run, selection api.Selection) {
	question := ui.Question{
		Title: "Name a new branch for the change of " + named(run),
		Body:  "It gets one commit on the HEAD of " + v.client.Dir + ", and no file changes." + aboutSelection(run, selection),
	}
	v.ui.Put(question, func(name *string) {
		if name != nil && strings.TrimSpace(*name) != "" {
			v.do("making the branch", v.applying(api.Apply{Selection: selection, Branch: strings.TrimSpace(*name)}))
		}
	})
}

// aboutSelection says, on lines of its own, what a user must know before they take a selection.
func aboutSelection(run api.Run, selection api.Selection) string {
	var said, names []string
	whole := len(selection.Jobs) == 0
	for _, job := range run.Jobs {
		chosen := slices.Contains(selection.Jobs, job.ID)
		if chosen {
			names = append(names, present.JobName(job))
		}
		if chosen && job.Weakened != "" {
			said = append(said, "Note that "+present.Weakens(job.Weakened)+".")
		}
		if chosen && job.Verification == api.NotPassed {
			said = append(said, present.JobName(job)+" failed its verification.")
		}
		if present.HasWork(job) && job.Status != jobs.Completed && (chosen || whole && !present.HasChange(run)) {
			said = append(said, "The work of "+present.JobName(job)+" is unfinished: that job did not complete.")
		}
	}
	if whole && run.Weakened != "" {
		said = append(said, "Note that "+present.Weakens(run.Weakened)+".")
	}
	if whole && run.FailedItems > 0 {
		said = append(said, "It lacks "+present.Count(run.FailedItems, "item")+" that failed.")
	}
	switch {
	case selection.AllPassed:
		said = slices.Insert(said, 0, "It is the work of the "+present.Count(len(present.PassedWriters(run)), "job")+" that passed.")
	case len(names) > 1:
		said = slices.Insert(said, 0, fmt.Sprintf("It is the merge of %d jobs: %s.", len(names), someOf(names)))
	case len(names) == 1:
		said = slices.Insert(said, 0, "It is the work of "+names[0]+".")
	}
	return strings.Join(slices.Insert(said, 0, ""), "\n")
}

func someOf(names []string) string { return present.Line(jobs.Clip(strings.Join(names, ", "), 200)) }

func (v *view) applying(req api.Apply) work {
	return func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		// What apply has to add, such as a file that stays a Git LFS pointer, comes as notices.
		var notices []string
		controller.Notice = func(text string) { notices = append(notices, text) }
		applied, err := controller.ApplySelection(ctx, req)
		files, caveats := someOf(applied.Files), slices.Concat(present.Caveats(applied.Change), notices)
		switch {
		case err != nil:
			return nil, err
		case len(applied.Marked) > 0:
			return nil, fmt.Errorf("conflicts are left for you to resolve in %s: look for <<<<<<< there", someOf(applied.Marked))
		case applied.Conflict && req.Branch != "":
			return nil, fmt.Errorf("no branch was made, since the work does not merge onto your HEAD alone, in %s", files)
		case applied.Conflict:
			if applied.Markable {
				v.ui.Post(ctx, func() { v.offerMarkers(req, files) })
			}
			return nil, fmt.Errorf("nothing was changed, since the work conflicts in %s: %s",
				files, strings.Join(append([]string{"the local branch " + applied.LocalBranch + " holds it"}, notices...), "; "))
		case applied.Base == applied.Commit:
			return done("nothing to apply: the run "+present.Unchanged(applied.Change), caveats...), nil
		case applied.LocalCommit != "":
			return done("made the branch "+applied.LocalBranch+", with one commit of "+files, caveats...), nil
		case req.Branch != "":
			return done("no branch was made", append([]string{"the change adds nothing to your HEAD"}, caveats...)...), nil
		case len(applied.Files) == 0:
			return done("this checkout has the change already", caveats...), nil
		}
		return done("applied to "+files, caveats...), nil
	}
}

func (v *view) offerMarkers(req api.Apply, files string) {
	req.Conflicts = true
	v.confirm(ui.Question{
		Title: "Write conflict markers?", Sudden: true,
		Body: "Nothing was changed, since the work conflicts in " + files + ". With markers it is applied, and you resolve the conflicts.",
	}, "applying", v.applying(req))
}
