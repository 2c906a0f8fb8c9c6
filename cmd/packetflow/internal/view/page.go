package view

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// page is a document to read: a diff, a result, or the keys.
type page struct {
	*view
	path   []string
	pager  ui.Pager
	isHelp bool
	// take, if set, is given the keys a and b.
	take func(key string)
}

func (p *page) Open(context.Context) {}

func (p *page) Input(msg tea.Msg) {
	if key := p.key(p, msg); p.take != nil && (key == "a" || key == "b") {
		p.take(key)
	} else {
		p.pager.Key(key)
	}
}

func (p *page) Draw(f *ui.Frame) []string {
	hints := []ui.Hint{{Key: "↑↓", Does: "scroll"}, {Key: "esc", Does: "back"}}
	if p.take != nil {
		hints = append(hints, ui.Hint{Key: "a", Does: "apply"}, ui.Hint{Key: "b", Does: "branch"})
	}
	footer := p.footer(f, hints...)
	body := p.pager.Lines(f.Style, f.Height-len(footer)-2)
	lines := append([]string{title(f, "", p.path...), f.Rule("", f.Faint(p.pager.Place()))}, body...)
	return append(ui.Fill(lines, f.Height-len(footer)), footer...)
}

func (v *view) diffPage(run api.Run, selection api.Selection, change api.Change, caveats []string, patch string) *page {
	p := &page{view: v, path: []string{present.Line(run.Workflow), "diff"}}
	p.take = func(key string) { v.take(key, run, selection) }
	p.pager.Add(func(s present.Style) string {
		glyph := present.Flagged(s, change.Verification, change.Weakened)
		return s.Join(glyph+" "+present.Qualified(s, change.Verification, change.Weakened), s.Faint(present.Line(change.Branch)))
	})
	for _, caveat := range caveats {
		p.pager.Add(func(s present.Style) string { return s.Warn("! ") + caveat })
	}
	p.pager.AddText(change.Stat, ui.Plain)
	p.pager.Gap()
	p.pager.AddText(patch, present.Style.Diff)
	return p
}

// outcomePage is all that a run says of itself, apart from its jobs.
func (v *view) outcomePage(run api.Run) *page {
	p := &page{view: v, path: []string{present.Line(run.Workflow), "outcome"}}
	p.pager.Add(func(s present.Style) string {
		text := s.RunHeader(run)
		for _, warning := range present.Warnings(run) {
			text += s.Warning(warning)
		}
		return text + "\n" + s.Outcome(run)
	})
	for _, job := range run.Jobs {
		if caveat := jobCaveat(job); caveat != "" {
			p.pager.Add(func(s present.Style) string { return s.Warning(present.JobName(job) + ": " + caveat) })
		}
	}
	if len(run.Result) > 0 {
		p.pager.Gap()
		p.pager.AddResult(run)
	}
	if len(run.Log) > 0 {
		p.pager.Gap()
	}
	for _, line := range run.Log {
		p.pager.Add(func(s present.Style) string {
			return s.Faint(line.Time.Local().Format(time.TimeOnly)+" ") + present.Clean(line.Text)
		})
	}
	return p
}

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
			"\n\nThe timeline runs from the first job's start to now, or to the last one's end. Bars above each other are jobs that ran side by side."
	})
	return p
}
