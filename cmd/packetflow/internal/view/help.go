package view

import (
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/jobs"
)

func (v *view) help() *page {
	p := &page{view: v, path: []string{"keys"}, isHelp: true}
	p.pager.Add(func(s present.Style) string {
		var keys present.Table
		for _, hint := range [][2]string{
			{"↑ ↓ j k", "move; also PgUp, PgDn, and g and G for the ends"},
			{"enter →", "open a run, or a job's transcript"},
			{"esc ←", "go back"},
			{"s", "say something to a running job, which reads it at its next turn"},
			{"!", "open a shell in the job's folder"},
			{"x", "stop the job under the cursor, or else the run"},
			{"X", "stop the run"},
			{"r", "resume a failed or paused run"},
			{"R", "the same, with this checkout synced again"},
			{"c", "continue the job, or else the run, with a new request"},
			{"H", "hand the run off to its computer, or send a key that it waits for there"},
			{"p", "answer a permission question, or log in"},
			{"space", "select the job, or those of a step that passed; * selects all that passed, and u none"},
			{"d", "show the diff of the selected jobs, or else of the job, or else of the run"},
			{"a", "apply that change to this checkout"},
			{"b", "put that change on a new branch, as one commit"},
			{"F", "fetch the run's outputs into packetflow-out"},
			{"o", "show the run's outcome, result and log"},
			{"f", "list only the jobs that run or failed"},
			{"t", "show all of each tool's output in a transcript"},
			{"A", "list the runs of all projects"},
			{"q", "leave; every run goes on"},
		} {
			keys.Add(s.Accent(hint[0]), hint[1])
		}
		var marks []string
		for _, status := range []jobs.Status{jobs.Queued, jobs.Running, jobs.Completed, jobs.Failed, jobs.Cancelled, jobs.Lost} {
			marks = append(marks, present.Glyph(s, status)+" "+string(status))
		}
		return keys.Text(0) + "\n" + strings.Join(marks, "  ") +
			"\n\nThe timeline runs from the first job's start to now, or to the last one's end. " +
			"Bars above each other are jobs that ran side by side."
	})
	return p
}
