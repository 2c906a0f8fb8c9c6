package view

import (
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
)

// marks are the ids of the jobs that the user has chosen to take together.
type marks map[string]bool

// toggle marks all of the jobs, or unmarks them if all are marked.
func (r *runScreen) toggle(ids []string) {
	if r.marks == nil {
		r.marks = marks{}
	}
	all := !slices.ContainsFunc(ids, func(id string) bool { return !r.marks[id] })
	for _, id := range ids {
		if all {
			delete(r.marks, id)
		} else {
			r.marks[id] = true
		}
	}
}

// selection names the marked jobs in the run's order.
func (m marks) selection(run api.Run) api.Selection {
	selection := wholeRun(run)
	for _, job := range run.Jobs {
		if m[job.ID] {
			selection.Jobs = append(selection.Jobs, job.ID)
		}
	}
	return selection
}

// mark toggles the job under the cursor. On a phase or a step, it toggles those of its jobs that passed.
func (r *runScreen) mark() {
	at := r.selected()
	if at.job != nil {
		if at.job.Role != api.Work || !present.HasWork(*at.job) {
			r.warn(present.JobName(*at.job) + " has no change to select.")
			return
		}
		r.toggle([]string{at.job.ID})
		r.cursor.Key("down", len(r.run.rows))
		return
	}
	var under api.Run
	for _, next := range r.run.rows[min(r.cursor.At+1, len(r.run.rows)):] {
		if next.level <= at.level {
			break
		}
		if next.job != nil {
			under.Jobs = append(under.Jobs, *next.job)
		}
	}
	r.markPassed(under)
}

func (r *runScreen) markPassed(among api.Run) {
	var ids []string
	for _, job := range present.PassedWriters(among) {
		ids = append(ids, job.ID)
	}
	if len(ids) == 0 {
		r.warn("No job there has passed with a change.")
	}
	r.toggle(ids)
}

// hints are the keys that are of use on the screen of a run. While jobs are marked, those that take them come first.
func (r *runScreen) hints() []ui.Hint {
	if len(r.marks) > 0 {
		return []ui.Hint{
			{Key: "space", Does: "select"}, {Key: "d", Does: "diff"}, {Key: "a", Does: "apply " + present.Count(len(r.marks), "job")},
			{Key: "b", Does: "branch"}, {Key: "u", Does: "unselect"},
		}
	}
	hints := actions(r.run.Run, r.job())
	if job := r.job(); present.HasWork(job) && slices.ContainsFunc(r.run.Jobs, func(other api.Job) bool {
		return present.HasWork(other) && other.Role == api.Work && other.Label != job.Label
	}) {
		hints = append(hints, ui.Hint{Key: "space", Does: "select"})
	}
	return hints
}
