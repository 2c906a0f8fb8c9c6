package present

import (
	"cmp"
	"fmt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// maxFailedItems is how many failed items of a step a run's outcome names.
const maxFailedItems = 10

// RunGlyph is a run's glyph. One that completed without some of its work gets no tick.
func (s Style) RunGlyph(run api.RunSummary) string {
	if shortfall(run) != "" {
		return Glyph(s, jobs.LevelWarn)
	}
	return Flagged(s, run.Status, run.Weakened)
}

// StepGlyph is a step's glyph. One that passed without some of its items gets no tick.
func (s Style) StepGlyph(step api.Step) string {
	if step.Status == jobs.Completed && step.Items != nil && step.Items.Failed > 0 {
		return Glyph(s, jobs.LevelWarn)
	}
	return Flagged(s, StepStatus(step), step.Weakened)
}

// StepStatus is a step's status as a person is told it.
func StepStatus(step api.Step) jobs.Status {
	if step.Paused {
		return paused
	}
	return step.Status
}

// ItemCount says how an independent step's items stand. It is empty for any other step.
func (s Style) ItemCount(step api.Step) string {
	items := step.Items
	if items == nil || step.Status == jobs.Queued || step.Status == api.Skipped {
		return ""
	}
	done := "passed"
	if step.Verification == api.Unverified {
		done = "done"
	}
	failed := when(items.Failed > 0, ", "+s.Bad(fmt.Sprintf("%d failed", items.Failed)))
	return fmt.Sprintf("%d of %s %s", items.Passed, Count(items.Total, "item"), done) + failed
}

// FailedItems lists at most that many of a step's failed items, each with its last job and the reason.
func (s Style) FailedItems(step api.Step, most int) string {
	if step.Items == nil {
		return ""
	}
	var rows Table
	failures := step.Items.Failures
	for _, item := range failures[:min(len(failures), most)] {
		why := cmp.Or(Cause(item.Error), Line(item.Error))
		rows.Add(Glyph(s, api.NotPassed)+" "+Line(item.Label), s.Accent(Line(item.Job)), Fit(why, 300))
	}
	return rows.Text(s.Width-4) + when(len(failures) > most, fmt.Sprintf("and %d more\n", len(failures)-most))
}

// leftUndone names the failed items of the steps that passed without them. A failed step's are in its error.
func (s Style) leftUndone(run api.Run) (text string) {
	for _, step := range run.Steps {
		if list := s.FailedItems(step, maxFailedItems); list != "" && step.Status == jobs.Completed {
			text += "  " + s.Warn(Line(step.Name)+":") + " " + s.ItemCount(step) + "\n" + Indent(list, "    ")
		}
	}
	return text
}
