package present

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Progress draws a run's phases and jobs in at most height lines. When not all
// jobs fit, those that run or failed are shown first, and the rest are counted.
func (s Style) Progress(run api.Run, now time.Time, height int) []string {
	frame := int(now.UnixMilli() / 100)
	var footer []string
	if run.Status == api.Running {
		if holdup := HoldupDetail(run); holdup != "" {
			footer = append(footer, s.Warn("! "+holdup))
		}
		footer = append(footer, s.Spinner(frame)+" "+s.Join(Elapsed(run.Created, time.Time{}, now), s.Totals(run.Stats)))
	}
	room := max(height-len(footer), 0)
	phases := around(Phases(run), max(room/2, 1))
	shown := mostTelling(phases, room-len(phases))

	var rows Table
	for _, phase := range phases {
		for _, job := range phase.Jobs {
			if !shown[job.ID] {
				continue
			}
			glyph := s.JobGlyph(job)
			if job.Status == jobs.Running {
				glyph = s.Spinner(frame)
			}
			rows.Add("  "+glyph+" "+Fit(JobName(job), s.Width/2), s.Faint(JobTime(job, now)), s.Faint(JobTokens(job)), s.JobNote(job))
		}
	}
	var lines []string
	aligned := rows.Lines(0)
	for _, phase := range phases {
		count := 0
		for _, job := range phase.Jobs {
			if shown[job.ID] {
				count++
			}
		}
		lines = append(append(lines, s.phaseTitle(run, phase, count)), aligned[:count]...)
		aligned = aligned[count:]
	}
	lines = append(lines, footer...)
	lines = lines[max(len(lines)-max(height, 1), 0):]
	for i, line := range lines {
		lines[i] = Fit(line, s.Width)
	}
	return lines
}

func (s Style) phaseTitle(run api.Run, phase Phase, shown int) string {
	done, title := 0, cmp.Or(phase.Title, "jobs")
	for _, job := range phase.Jobs {
		if job.Status.Terminal() {
			done++
		}
	}
	if len(phase.Jobs) == 0 {
		return s.Faint(title + when(run.Status != api.Running, "  skipped"))
	}
	parts := []string{s.Bold(title) + s.Faint(fmt.Sprintf("  %d/%d", done, len(phase.Jobs))+
		when(shown < len(phase.Jobs), fmt.Sprintf(" · %d not shown", len(phase.Jobs)-shown)))}
	for _, step := range run.Steps {
		if Line(step.Phase) == phase.Title {
			parts = append(parts, s.ItemCount(step))
		}
	}
	return s.Join(parts...)
}

// around keeps n phases, up to the last one that has begun if not all fit.
func around(phases []Phase, n int) []Phase {
	end := min(n, len(phases))
	for i, phase := range phases {
		if len(phase.Jobs) > 0 {
			end = max(end, i+1)
		}
	}
	return phases[max(end-n, 0):end]
}

// mostTelling picks the ids of n jobs.
func mostTelling(phases []Phase, n int) map[string]bool {
	var running, failed, ended, idle []string
	for _, phase := range phases {
		for _, job := range phase.Jobs {
			switch job.Status {
			case jobs.Running:
				running = append(running, job.ID)
			case jobs.Failed, jobs.Lost:
				failed = append(failed, job.ID)
			case jobs.Queued, jobs.Cancelled:
				idle = append(idle, job.ID)
			default:
				ended = append(ended, job.ID)
			}
		}
	}
	slices.Reverse(ended)
	// A few failures stay in sight however many jobs run.
	few := min(len(failed), max(n/4, 0))
	ranked := slices.Concat(failed[:few], running, failed[few:], ended, idle)
	picked := map[string]bool{}
	for _, id := range ranked[:min(len(ranked), max(n, 0))] {
		picked[id] = true
	}
	return picked
}
