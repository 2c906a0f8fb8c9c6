package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// table draws rows in columns that fit a frame.
type table struct {
	*ui.Frame
	run *watched
	timeline
	names int
	marks marks
}

const timeWidth, tokensWidth, costWidth = 6, 6, 8

func newTable(f *ui.Frame, run *watched) table {
	l, cells := run.layout, min(max(f.Width/6, (f.Width-60)/2), 60)
	if f.Width < 60 {
		cells = 0 // the state matters more
	}
	return table{
		Frame: f, run: run, names: min(max(l.names, 14), f.Width*2/5),
		timeline: timeline{from: l.from, to: cmp.Or(l.to, asOf(f, run.RunSummary)), cells: cells},
	}
}

// columns joins the cells that follow a row's name.
func (t table) columns(took, tokens, cost, bar, note string) string {
	line := " " + ui.PadLeft(took, timeWidth)
	if t.run.layout.tokens {
		line += " " + ui.PadLeft(tokens, tokensWidth)
	}
	if t.run.layout.costs && t.cells > 0 {
		line += " " + ui.PadLeft(cost, costWidth)
	}
	return line + "  " + ui.Pad(bar, t.cells) + "  " + note
}

func (t table) header() string {
	return t.Faint(" " + ui.Pad("PHASE, STEP, JOB", t.names+2) + t.columns("TIME", "TOKENS", "COST", t.scale(), "STATE"))
}

func (t table) line(r row, selected bool) string {
	inset := strings.Repeat(" ", min(2*r.level, t.names/2))
	name := ui.Pad(r.name, t.names-len(inset))
	var glyph, rest string
	switch {
	case r.job != nil:
		glyph, rest = t.jobCells(*r.job)
	case r.step != nil:
		glyph, rest = t.StepGlyph(*r.step), t.columns("", "", "", "", t.stepNote(*r.step))
	default:
		glyph, name = t.Faint("▾"), t.Bold(name)
		rest = t.columns(t.Faint(t.phaseTime(r)), "", "", "", t.Faint(t.phaseNote(r)))
	}
	if t.marks[r.key] {
		inset = inset[min(2, len(inset)):] + t.Accent("▸ ")
	}
	if selected {
		return t.Accent("▌") + inset + glyph + " " + ui.Select(name) + rest
	}
	return " " + inset + glyph + " " + name + rest
}

func (t table) jobCells(job api.Job) (glyph, rest string) {
	glyph, note := t.JobGlyph(job), t.JobNote(job)
	var tokens, cost string
	if job.Status == jobs.Running {
		glyph = spin(t.Frame, t.run.RunSummary)
	}
	if job.Tokens.Total > 0 {
		tokens = present.Tokens(job.Tokens.Total)
	}
	if job.Tokens.Total > 0 || job.CostUSD.Amount > 0 {
		cost = t.run.layout.costColumn.Cell(job.Cost)
	}
	switch _, asks := questionOf(t.run.Run, job.ID); {
	case asks:
		glyph, note = t.Warn("?"), t.Warn("needs permission")
	case job.Role == api.Work && job.Status == jobs.Completed && job.Verification == api.NotPassed:
		glyph, note = present.Glyph(t.Style, api.NotPassed), t.Join(t.Bad("rejected"), note)
	case job.Role == api.Work && job.Status == jobs.Completed && job.Verification == api.Pending:
		glyph, note = present.Glyph(t.Style, api.Pending), t.Join(t.Warn("being checked"), note)
	case job.Role == api.Work && job.Verification == api.Passed && job.Weakened == "":
		note = t.Join(t.Good("passed"), cmp.Or(note, t.Faint(present.Gist(present.Summary(job)))))
	case note == "" && job.Status == jobs.Completed && job.Summary != "":
		note = t.Faint(present.Gist(present.Summary(job)))
	case note == "":
		note = t.Faint(string(job.Status))
	}
	took := present.JobTime(job, asOf(t.Frame, t.run.RunSummary))
	return glyph, t.columns(t.Faint(took), t.Faint(tokens), t.Faint(cost), t.bar(t.Style, job), note)
}

func (t table) stepNote(step api.Step) string {
	var state, attempts string
	status := present.StepStatus(step)
	if status != jobs.Completed && status != jobs.Running && string(status) != string(step.Verification) {
		state = present.Word(t.Style, status)
	}
	if step.Attempts > 1 {
		attempts = t.Faint(present.Count(step.Attempts, "attempt"))
	}
	return t.Join(state, present.Qualified(t.Style, step.Verification, step.Weakened), t.ItemCount(step), attempts)
}

func (t table) phaseNote(r row) string {
	if r.total == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d ended", r.done, r.total)
}

func (t table) phaseTime(r row) string {
	for _, phase := range t.run.Stats.Phases {
		if phase.Title == r.name && r.total > 0 && r.done == r.total {
			return present.Millis(phase.DurationMS)
		}
	}
	return ""
}
