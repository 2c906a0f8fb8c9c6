package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// runScreen is one run's phases, steps and jobs.
type runScreen struct {
	*view
	run    watched
	cursor ui.Cursor
	// placed says that the cursor has been put on a job, or moved.
	placed bool
	marks  marks
}

func (r *runScreen) Open(ctx context.Context) {
	r.arrange()
	r.watch(ctx, &r.run)
}

// arrange brings the rows up to date, and keeps the cursor on the row that it was on.
func (r *runScreen) arrange() {
	if r.placed && !r.run.stale {
		return
	}
	key := r.selected().key
	r.run.arrange()
	find := func(match func(row) bool) int { return slices.IndexFunc(r.run.rows, match) }
	if r.placed {
		r.cursor.At = max(find(func(at row) bool { return at.key == key }), 0)
		return
	}
	at := find(func(at row) bool {
		return at.job != nil && (at.job.Status == jobs.Running || r.run.Failure != nil && at.key == r.run.Failure.Job)
	})
	if at < 0 {
		at = find(func(at row) bool { return at.job != nil })
	}
	r.cursor.At, r.placed = max(at, 0), at >= 0
}

func (r *runScreen) selected() row {
	if r.cursor.At < len(r.run.rows) {
		return r.run.rows[r.cursor.At]
	}
	return row{}
}

func (r *runScreen) job() api.Job { return *cmp.Or(r.selected().job, &api.Job{}) }

func (r *runScreen) Input(msg tea.Msg) {
	switch key := r.key(r, msg); {
	case key == "space":
		r.mark()
	case key == "*":
		r.markPassed(r.run.Run)
	case key == "u":
		clear(r.marks)
	case len(r.marks) > 0 && r.take(key, r.run.Run, r.marks.selection(r.run.Run)):
	case r.cursor.Key(key, len(r.run.rows)):
		r.placed = true
	case key == "f":
		r.run.narrow, r.run.stale = !r.run.narrow, true
		r.arrange()
	case key == "enter" || key == "right" || key == "l":
		// On a phase or a step, its first job is meant.
		for i, at := range r.run.rows[min(r.cursor.At, len(r.run.rows)):] {
			if i > 0 && at.level <= r.selected().level {
				break
			}
			if at.job != nil {
				r.ui.Push(&jobScreen{view: r.view, run: &r.run, id: at.key})
				break
			}
		}
	default:
		r.act(key, r.run.Run, r.job())
	}
}

func (r *runScreen) Draw(f *ui.Frame) []string {
	r.arrange()
	run := &r.run
	filter := ui.Hint{Key: "f", Does: "filter"}
	if run.narrow {
		filter.Does = "show all"
	}
	footer := r.footer(f, slices.Concat([]ui.Hint{{Key: "enter", Does: "transcript"}}, r.hints(),
		[]ui.Hint{{Key: "esc", Does: "back"}, filter})...)
	lines := []string{title(f, place(f, run.Run), f.Bold(present.Line(run.Workflow))+" "+f.Accent(present.Line(run.ID)))}
	lines = append(lines, summary(f, run)...)
	if f.Height > 16 {
		footer = slices.Concat(ui.Fill(r.detail(f), detailLines+1), footer)
	}

	t := newTable(f, run)
	t.marks = r.marks
	var note, selected string
	if len(r.marks) > 0 {
		selected = f.Accent(present.Count(len(r.marks), "job") + " selected")
	}
	if run.narrow {
		note = f.Warn("only running and failed jobs")
	}
	lines = append(lines, f.Rule(note, selected), t.header())
	room := f.Height - len(footer)
	from, to := r.cursor.Window(len(run.rows), room-len(lines))
	for i := from; i < to; i++ {
		lines = append(lines, t.line(run.rows[i], i == r.cursor.At))
	}
	return append(ui.Fill(lines, room), footer...)
}

// asOf is the time that what is known of a run holds for. The clocks of an old copy stand still.
func asOf(f *ui.Frame, run api.RunSummary) time.Time { return cmp.Or(run.Seen, f.Now) }

// spin marks what is running. In an old copy it does not turn, since nobody knows that it still is.
func spin(f *ui.Frame, run api.RunSummary) string {
	if !run.Seen.IsZero() {
		return present.Glyph(f.Style, api.Running)
	}
	return f.Spin()
}

// place is where a run works.
func place(f *ui.Frame, run api.Run) string {
	return f.Join(f.Place(run.RunSummary, 0), f.Faint(present.Fit(present.Line(run.Model), f.Width/4)))
}

// summary is how a run stands: its state, what it has spent, and any trouble.
func summary(f *ui.Frame, run *watched) []string {
	switch {
	case run.err != nil:
		return []string{" " + ui.Problem(run.err)(f.Style)}
	case !run.loaded:
		return nil
	}
	took := present.Millis(run.Stats.DurationMS)
	if run.Status == api.Running {
		took = present.Elapsed(run.Created, run.Ended, asOf(f, run.RunSummary))
	}
	counts := run.Stats
	counts.Budget, counts.Tokens = api.Budget{}, api.Tokens{}
	counts.Cost, counts.ModelRequests = api.Cost{}, 0 // the spending stands at the right
	state := " " + f.Join(runGlyph(f, run.RunSummary)+" "+present.Word(f.Style, run.Status)+" "+took, f.Totals(counts))
	lines := []string{f.Ends(state, f.Join(spending(f.Style, run.Stats), present.RunCost(run.Stats)))}
	if line := custody(f.Style, run.RunSummary, f.Now); line != "" {
		lines = append(lines, ui.Wrap("   "+line, f.Width-1)...)
	}

	trouble := f.Warn(f.Advice(present.HoldupOnScreen(run.Run)))
	if run.FailedItems > 0 {
		trouble = f.Warn(present.Count(run.FailedItems, "item") + " failed: f lists what did not pass")
	}
	if run.Weakened != "" {
		trouble = f.Warn(present.Weakens(run.Weakened))
	}
	if run.Error != "" && run.Status != api.Cancelled {
		trouble = f.Bad(present.Gist(f.Advice(string(run.Error))))
	}
	wrapped := ui.Wrap("   "+trouble, f.Width-1)
	if trouble != "" {
		lines = append(lines, wrapped[:min(len(wrapped), 2)]...)
	}
	return lines
}

func spending(s present.Style, stats api.Stats) string {
	switch budget := stats.Budget; {
	case budget.Total != nil:
		return gauge(s, budget) + " " + present.Tokens(budget.Spent) + "/" + present.Tokens(*budget.Total) + " tokens"
	case stats.Tokens.Total > 0:
		return present.Tokens(stats.Tokens.Total) + " tokens"
	}
	return ""
}
