package view

import (
	"cmp"
	"strings"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// timeline maps a stretch of time to some columns, each of two halves.
type timeline struct {
	from, to time.Time
	cells    int
}

// scale heads the bars, with the time that they span.
func (t timeline) scale() string {
	const title = "TIMELINE"
	span := present.Elapsed(t.from, time.Time{}, t.to)
	if t.to.Sub(t.from) < time.Second && span != "" {
		span = present.Duration(t.to.Sub(t.from))
	}
	if len(title)+len(span) >= t.cells {
		return title
	}
	return title + ui.PadLeft(span, t.cells-len(title))
}

// bar draws when a job ran. Jobs that overlapped have bars that do.
func (t timeline) bar(s present.Style, job api.Job) string {
	if job.Started.IsZero() || job.Cached || t.cells == 0 {
		return ""
	}
	halves := 2 * t.cells
	half := func(at time.Time) int {
		return int(float64(halves)*float64(at.Sub(t.from))/float64(max(t.to.Sub(t.from), 1)) + 0.5)
	}
	start := max(min(half(job.Started), halves-1), 0)
	end := min(max(half(cmp.Or(job.Ended, t.to)), start+1), halves)

	var bar strings.Builder
	for left := start &^ 1; left < end; left += 2 {
		switch {
		case left < start:
			bar.WriteString("╺")
		case left+1 == end:
			bar.WriteString("╸")
		default:
			bar.WriteString("━")
		}
	}
	paint := s.Good
	switch {
	case job.Status == jobs.Running:
		paint = s.Warn
	case job.Status == jobs.Cancelled:
		paint = s.Faint
	case job.Status != jobs.Completed || job.Verification == api.NotPassed:
		paint = s.Bad
	}
	return strings.Repeat(" ", start/2) + paint(bar.String())
}

// gauge shows how much of its budget a run has spent. It is empty without one.
func gauge(s present.Style, budget api.Budget) string {
	const cells = 10
	if budget.Total == nil || *budget.Total <= 0 {
		return ""
	}
	full, paint := int(min(budget.Spent*cells / *budget.Total, cells)), s.Good
	if full == cells {
		paint = s.Bad
	} else if full >= cells*8/10 {
		paint = s.Warn
	}
	return paint(strings.Repeat("■", full)) + s.Faint(strings.Repeat("□", cells-full))
}
