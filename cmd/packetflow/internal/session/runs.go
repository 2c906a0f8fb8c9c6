package session

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/view"
	"github.com/packetflow/packetflow/controller/api"
)

// tracked is a run in the background.
type tracked struct {
	api.Run
	// own says that it was started here, so that its questions are put here.
	own   bool
	stop  context.CancelFunc
	asker asker
	// waited is what it was last said to wait on.
	waited       api.Waiting
	confirmation confirmation
}

// Background implements cli.Session.
func (s *screen) Background(run api.Run) { s.post(func() { s.track(run, true) }) }

// Attach implements cli.Session.
func (s *screen) Attach(_ context.Context, run api.Run) error {
	s.post(func() {
		s.track(run, true)
		view.Push(s.ui, s.app.Client, false, &run)
	})
	return nil
}

// discover tracks the running runs that were started elsewhere, or before.
func (s *screen) discover(runs []api.RunSummary) {
	for _, run := range slices.Backward(runs) {
		// The list may be older than the news of a run's end.
		if _, told := s.ended[run.ID]; !told {
			s.track(api.Run{RunSummary: run}, false)
		}
	}
	maps.DeleteFunc(s.ended, func(_ string, err error) bool { return err == nil })
}

func (s *screen) untrack(id string) {
	if i := slices.IndexFunc(s.runs, func(t *tracked) bool { return t.ID == id }); i >= 0 {
		s.runs[i].stop()
		s.runs[i].asker.withdraw()
		s.runs = slices.Delete(s.runs, i, i+1)
	}
}

func (s *screen) track(run api.Run, own bool) {
	if slices.ContainsFunc(s.runs, func(t *tracked) bool { return t.ID == run.ID && (t.own || !own) }) {
		return
	}
	s.untrack(run.ID)
	ctx, stop := context.WithCancel(s.ctx)
	t := &tracked{Run: run, own: own, stop: stop, asker: asker{screen: s, ctx: ctx}, confirmation: confirmation{run.HandingOff && own}}
	s.runs = append(s.runs, t)
	controller := s.app.Client
	if !own {
		controller.Prompt = nil
	}
	go func() {
		last, err := controller.Watch(ctx, api.RunRef{Run: run.ID}, func(now api.Run) { s.ui.Post(ctx, func() { s.update(t, now) }) })
		s.ui.Post(ctx, func() {
			stop()
			t.asker.withdraw()
			s.runs = slices.DeleteFunc(s.runs, func(other *tracked) bool { return other == t })
			s.ended[run.ID] = err
			if err != nil {
				s.note(ui.Problem(err))
			} else {
				s.conclude(last)
			}
		})
	}()
}

func (s *screen) update(t *tracked, run api.Run) {
	for _, warning := range present.Warnings(run) {
		if t.own && !slices.Contains(t.Warnings, warning) {
			s.note(func(style present.Style) string { return style.Warning(warning) })
		}
	}
	if t.confirmation.came(run) {
		s.note(func(style present.Style) string { return confirmed(style, run) })
	}
	if run.WaitingOn != t.waited && needs(present.Style{}, run) != "" {
		s.note(func(style present.Style) string {
			if run.WaitingOn == api.OnKey {
				return s.app.Worded(needs(style, run))
			}
			attach := style.Accent("/workflows attach " + present.Line(run.ID))
			return needs(style, run) + "  " + style.Faint("to answer at any time  ") + attach
		})
	}
	t.Run, t.waited = run, run.WaitingOn
	if t.own {
		t.asker.keepUp(run.ID, run.WaitingOn, run.Questions)
	}
}

// resultBytes bounds what is laid out of a result.
const resultBytes = 16 << 10

// ending tells one end of a run from another.
type ending struct {
	run    string
	status api.RunStatus
	at     int64
}

// conclude tells how a run ended, once, however often it came to be watched.
func (s *screen) conclude(run api.Run) {
	end := ending{run: run.ID, status: run.Status, at: run.Ended.UnixNano()}
	if slices.Contains(s.concluded, end) {
		return
	}
	s.concluded = append(s.concluded, end)
	s.menu.forget()
	s.note(func(style present.Style) string { return style.Outcome(run) })
	if text, _ := present.ResultText(run); text != "" {
		// The outcome above the result stays in sight.
		shortened, resultLines := run, max(s.height-12, 8)
		if len(text) > resultBytes {
			shortened.Result, _ = json.Marshal(text[:resultBytes])
		}
		s.past.Add(func(style present.Style) string {
			style.Width -= 4
			rows := ui.Wrap(style.Result(shortened), style.Width)
			if len(rows) > resultLines || len(text) > resultBytes {
				rest := style.Faint("… the rest: ") + style.Accent("/workflows "+present.Line(run.ID))
				rows = append(rows[:min(len(rows), resultLines)], rest)
			}
			return present.Indent(strings.Join(rows, "\n"), "  "+style.Faint("│")+" ")
		})
	}
	s.past.Add(func(style present.Style) string { return s.app.NextSteps(style, run) })
}

func (s *screen) runLines(f *ui.Frame) (lines []string) {
	for _, t := range s.runs {
		state := f.Warn(present.Holdup(t.RunSummary))
		if state == "" && t.Stats.Agents.Total > 0 {
			state = f.Totals(t.Stats)
		}
		if t.Workflow != "" {
			took := present.Elapsed(t.Created, t.Ended, f.Now)
			lines = append(lines, " "+f.Spin()+" "+f.Join(named(f.Style, t.RunSummary), took, driven(f, t.RunSummary), state))
		}
	}
	return lines
}

// driven marks a run that this machine does not drive.
func driven(f *ui.Frame, run api.RunSummary) string {
	switch {
	case run.HandingOff:
		return f.Warn("handing off")
	case present.HandedOff(run):
		return f.Join("handed off", f.Warn(present.Age(run, f.Now)))
	}
	return ""
}
