package view

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// maxRuns is how many of the newest runs are listed.
const maxRuns = 200

// runList is the first screen: the runs, and under them the chosen one.
type runList struct {
	*view
	all    bool
	runs   []api.RunSummary
	loaded bool
	err    error
	cursor ui.Cursor

	chosen                 *watched
	stopPolling, stopWatch context.CancelFunc
}

func (l *runList) Open(ctx context.Context) {
	l.ctx = ctx
	l.chosen = &watched{}
	l.stopWatch = func() {}
	l.poll()
}

func (l *runList) poll() {
	ctx, cancel := context.WithCancel(l.ctx)
	l.stopPolling = cancel
	request := api.ListRuns{All: l.all, Limit: maxRuns, LastSeen: true}
	go func() {
		for ok := true; ok; ok = pause(ctx) {
			runs, err := l.client.Runs(ctx, request)
			l.ui.Post(ctx, func() {
				l.err = err
				if err == nil {
					// The cursor stays on its run, so that a new run does not take a key that was meant for this one.
					l.runs, l.loaded = runs, true
					l.cursor.At = max(slices.IndexFunc(runs, func(run api.RunSummary) bool { return run.ID == l.chosen.ID }), 0)
					l.choose()
				}
			})
		}
	}()
}

// choose watches the run under the cursor.
func (l *runList) choose() {
	if len(l.runs) > 0 && l.runs[l.cursor.At].ID == l.chosen.ID {
		return
	}
	l.stopWatch()
	l.chosen = &watched{}
	if len(l.runs) > 0 {
		ctx, cancel := context.WithCancel(l.ctx)
		l.stopWatch = cancel
		l.chosen.RunSummary = l.runs[l.cursor.At]
		l.watch(ctx, l.chosen)
	}
}

func (l *runList) Input(msg tea.Msg) {
	switch key := l.key(l, msg); {
	case key == "A":
		l.all = !l.all
		l.stopPolling()
		l.poll()
	case len(l.runs) == 0:
	case l.cursor.Key(key, len(l.runs)):
		l.choose()
	case key == "enter" || key == "right" || key == "l":
		l.ui.Push(&runScreen{view: l.view, run: *l.chosen})
	default:
		l.act(key, l.chosen.Run, api.Job{})
	}
}

func (l *runList) Draw(f *ui.Frame) []string {
	scope, other := "this project", "all projects"
	if l.all {
		scope, other = other, scope
	}
	lines := []string{title(f, f.Faint(scope))}
	hints := []ui.Hint{{Key: "A", Does: other}, {Key: "q", Does: "leave"}}
	if len(l.runs) > 0 {
		hints = slices.Concat([]ui.Hint{{Key: "enter", Does: "open"}}, actions(l.chosen.Run, api.Job{}), hints)
	}
	footer := l.footer(f, hints...)
	room := f.Height - len(footer)

	switch {
	case l.err != nil:
		lines = append(lines, ui.Wrap("\n "+ui.Problem(l.err)(f.Style), f.Width-1)...)
	case !l.loaded:
		lines = append(lines, "", " "+f.Spin()+f.Faint(" reading the runs"))
	case len(l.runs) == 0:
		lines = append(lines, "", " No runs in "+scope+" yet. This one needs no model:", "", "   "+f.Accent(l.starter+" survey"))
	default:
		lines = append(lines, l.table(f, max(room/3-1, 1))...)
		lines = append(lines, l.preview(f, room-len(lines))...)
	}
	return append(ui.Fill(lines, room), footer...)
}

func (l *runList) table(f *ui.Frame, height int) []string {
	from, to := l.cursor.Window(len(l.runs), height)
	rows := f.Header("   RUN", "WORKFLOW", "COMPUTER", "STATUS", "STARTED", "TOOK", "COST")
	if l.all {
		rows[0] = append(rows[0], f.Faint("PROJECT"))
	}
	if slices.ContainsFunc(l.runs, func(run api.RunSummary) bool { return run.About != "" }) {
		rows[0] = append(rows[0], f.Faint("INPUTS"))
	}
	var costs present.CostColumn
	for _, run := range l.runs {
		costs.Add(run.Cost)
	}
	for i := from; i < to; i++ {
		run, mark := l.runs[i], " "
		id := f.Accent(present.Line(run.ID))
		if i == l.cursor.At {
			mark, id = f.Accent("▌"), ui.Select(id)
			if l.chosen.loaded {
				run = l.chosen.RunSummary
			}
		}
		row := []string{
			mark + runGlyph(f, run) + " " + id, present.Fit(present.Line(run.Workflow), f.Width/5), f.Place(run, f.Width/7),
			f.RunState(run), f.Faint(present.Ago(run.Created, f.Now)), f.Faint(present.Elapsed(run.Created, run.Ended, asOf(f, run))),
			f.Faint(costs.Cell(run.Cost)),
		}
		if l.all {
			row = append(row, present.Line(filepath.Base(run.Project)))
		}
		rows.Add(append(row, present.Line(run.About))...)
	}
	return rows.Lines(f.Width)
}

// preview shows the part of the chosen run where its work is now.
func (l *runList) preview(f *ui.Frame, height int) []string {
	run := l.chosen
	run.arrange()
	name := f.Join(f.Bold(present.Line(run.Workflow)), present.Fit(present.Line(run.About), f.Width/2))
	lines := []string{f.Rule(name, f.Faint(fmt.Sprintf("%d of %d", l.cursor.At+1, len(l.runs))))}
	lines = append(lines, summary(f, run)...)
	if len(lines)+1 >= height || len(run.rows) == 0 {
		return lines
	}
	t := newTable(f, run)
	lines = append(lines, t.header())
	room := height - len(lines)
	telling := slices.IndexFunc(run.rows, func(r row) bool { return r.job != nil && r.job.Status == jobs.Running })
	if telling < 0 {
		telling = slices.IndexFunc(run.rows, func(r row) bool { return run.Failure != nil && r.key == run.Failure.Job })
	}
	from := max(min(telling-room/3, len(run.rows)-room), 0)
	for _, r := range run.rows[from:min(from+room, len(run.rows))] {
		lines = append(lines, t.line(r, false))
	}
	return lines
}

func runGlyph(f *ui.Frame, run api.RunSummary) string {
	switch {
	case run.WaitingOn == api.OnPermission && run.Status == api.Running:
		return f.Warn("?")
	case run.Status == api.Running:
		return spin(f, run)
	}
	return f.RunGlyph(run)
}
