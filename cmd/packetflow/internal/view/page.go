package view

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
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
