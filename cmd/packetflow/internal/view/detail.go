package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
)

// detailLines is the height of what is said of the row under the cursor.
const detailLines = 3

// detail says what does not fit in the row under the cursor.
func (r *runScreen) detail(f *ui.Frame) []string {
	at := r.selected()
	heading, text := f.Bold(at.name), ""
	switch {
	case at.job != nil:
		heading = f.Join(heading, f.Accent(present.Line(at.key)), f.Faint(present.Line(at.job.Model)))
		gist := cmp.Or(f.Bad(whyRejected(r.run.Run, *at.job)), jobGist(f.Style, *at.job))
		text = strings.TrimSpace(f.Warn(jobCaveat(*at.job)) + "\n" + gist)
	case at.step != nil:
		text = excerpt(cmp.Or(at.step.Error, failedItems(*at.step), at.step.Reason))
	default:
		for _, line := range r.run.Log[max(len(r.run.Log)-detailLines, 0):] {
			text += f.Faint(present.Fit(present.Gist(line.Text), f.Width-2)) + "\n"
		}
	}
	rule := f.Rule(heading, f.Faint(fmt.Sprintf("%d of %d", min(r.cursor.At+1, len(r.run.rows)), len(r.run.rows))))
	return append([]string{rule}, ui.Wrap(present.Indent(text, " "), f.Width-1)...)
}

// failedItems names the items of an independent step that did not pass.
func failedItems(step api.Step) string {
	if step.Items == nil || len(step.Items.Failures) == 0 {
		return ""
	}
	var names []string
	for _, failure := range step.Items.Failures {
		names = append(names, present.Line(failure.Item))
	}
	return "failed: " + strings.Join(names, ", ")
}

// whyRejected is the reason for the verdict on an item's last attempt, if that completed and did not pass.
func whyRejected(run api.Run, job api.Job) string {
	for _, step := range run.Steps {
		for _, failure := range cmp.Or(step.Items, &api.Items{}).Failures {
			if failure.Job == job.ID && job.Error == "" {
				return excerpt(failure.Error)
			}
		}
	}
	return ""
}

func jobGist(s present.Style, job api.Job) string {
	switch {
	case job.Error != "":
		return s.Bad(excerpt(string(job.Error)))
	case !job.Status.Terminal():
		return cmp.Or(present.Awaited(job), excerpt(job.Doing))
	}
	return excerpt(cmp.Or(present.Summary(job), string(job.Value)))
}

// excerpt is the cause that a failure quotes, or else the clean start of a text that may be long.
func excerpt(text string) string {
	return cmp.Or(present.Cause(text), strings.TrimSpace(present.Clean(text[:min(len(text), 1<<10)])))
}
