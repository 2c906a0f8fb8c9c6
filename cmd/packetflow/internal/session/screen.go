package session

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/view"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// screen is a session on a terminal: what has happened, what is under way, the
// prompt, and a status line. Its exported methods, which commands call, post
// to the screens' goroutine; the others run on it unless they say otherwise.
type screen struct {
	talk
	ui      *ui.UI
	app     cli.App
	ctx     context.Context
	opening cli.Opening
	// width is for commands, which lay their output out on other goroutines.
	width  atomic.Int64
	height int

	// past is the upper part of the window, with all that has happened.
	past    ui.Pager
	editor  ui.Editor
	history *history
	menu    menu
	place   place

	commands []*command
	runs     []*tracked
	// ended keeps a poll from tracking a run again. One whose end was told has a nil
	// error, and stays until the next poll. One that could not be watched stays for good.
	ended map[string]error
	// concluded are all the ends that have been told.
	concluded []ending
	turn      *turn
	// queued are the messages that wait for the turn to end.
	queued []string

	// flash stands in for the status line's hints until the next key.
	flash string
	// noticed is the controller's last notice, and noticedAt when it came.
	noticed   string
	noticedAt time.Time
	// fatal is why the session could not go on.
	fatal error
}

func runScreen(ctx context.Context, app cli.App, opening cli.Opening, home string) error {
	s := &screen{app: app, opening: opening, ended: map[string]error{}, history: loadHistory(filepath.Join(home, "history"))}
	err := ui.Run(ctx, app.Out.Color, func(u *ui.UI) ui.Screen {
		u.InSession = true
		s.ui = u
		s.app.Session = s
		s.app.Lend = u.Lend
		s.app.Client.Prompt = u.Prompt
		s.app.Client.Notice = func(text string) { s.post(func() { s.notice(s.app.Worded(text)) }) }
		s.app.View = func(_ context.Context, controller client.Client, all bool) error {
			s.post(func() { view.Push(u, controller, all, nil) })
			return nil
		}
		return s
	})
	if s.fatal == nil {
		app.Out.Print(s.farewell(ctx, app.Out.Style()))
	}
	return cmp.Or(s.fatal, err)
}

// Open implements ui.Screen.
func (s *screen) Open(ctx context.Context) {
	s.ctx = ctx
	s.past.Follow = true
	s.UseModel(s.opening.Model)
	s.welcome()
	if s.opening.Conversation.ID != "" {
		s.moveTo(s.opening.Conversation.ID)
		s.show(s.opening.Conversation)
	}
	s.arrive()
}

// post runs change on the screens' goroutine. It is for the others.
func (s *screen) post(change func()) { s.ui.Post(s.ctx, change) }

// note adds a paragraph to the past.
func (s *screen) note(render ui.Render) {
	s.past.Gap()
	s.past.Add(render)
}

// notice shows what a call is waiting for. Calls that wait for the same thing each bring its notice.
func (s *screen) notice(text string) {
	if text != s.noticed || time.Since(s.noticedAt) > 2*time.Second {
		s.note(func(style present.Style) string { return style.Faint(present.Line(text)) })
	}
	s.noticed, s.noticedAt = text, time.Now()
}

// Quit implements cli.Session.
func (s *screen) Quit() { s.post(s.ui.Quit) }

// Typing implements ui.Typist.
func (s *screen) Typing() bool { return s.editor.Text() != "" }

const leaving = "ctrl+c again leaves; runs go on"

// Input implements ui.Screen.
func (s *screen) Input(msg tea.Msg) {
	var key string
	switch msg := msg.(type) {
	case tea.MouseWheelMsg:
		s.past.Scroll(map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button])
		return
	case tea.PasteMsg:
		if len(msg.Content)+len(s.editor.Text()) > api.MaxSaid {
			s.flash = fmt.Sprintf("not pasted: a message takes %d KiB", api.MaxSaid>>10)
			return
		}
	case tea.KeyPressMsg:
		key = msg.String()
	}
	warned := s.flash == leaving
	s.flash = ""
	switch {
	case s.menuKey(key):
	case key == "enter":
		s.submit()
	case key == "ctrl+j" || key == "alt+enter" || key == "shift+enter":
		s.editor.SetBefore(s.editor.Before() + "\n")
	case key == "pgup" || key == "pgdown":
		s.past.Key(key)
	case key == "ctrl+l":
		s.past.Clear()
	case key == "ctrl+o":
		view.Push(s.ui, s.app.Client, false, nil)
	case key == "esc":
		s.interrupt()
	case key == "ctrl+c" && s.Typing():
		s.editor.Set("")
		s.history.back = 0
	case key == "ctrl+c" && warned, key == "ctrl+d" && !s.Typing():
		s.ui.Quit()
	case key == "ctrl+c":
		if !s.interrupt() {
			s.flash = leaving
		}
	case s.editor.Input(msg):
		if key != "up" && key != "down" {
			s.history.back, s.menu.closed = 0, false
		}
	case key == "up" || key == "ctrl+p":
		s.recall(1)
	case key == "down" || key == "ctrl+n":
		s.recall(-1)
	}
	s.suggest()
}

func (s *screen) recall(by int) {
	s.editor.Set(present.Clean(s.history.step(by, s.editor.Text())))
	s.menu.closed = true
}

func (s *screen) submit() {
	line := strings.TrimSpace(s.editor.Text())
	s.editor.Set("")
	s.past.Follow = true
	if line == "" {
		return
	}
	s.history.add(line)
	s.menu.forget()
	line = slashed(s.app, line)
	if !isCommand(line) {
		s.queued = append(s.queued, line)
		s.speak()
		return
	}
	// A pasted list of commands is run one by one.
	commands := strings.FieldsFunc(line, func(r rune) bool { return r == '\n' })
	if slices.ContainsFunc(commands, func(line string) bool { return !isCommand(line) }) {
		commands = []string{line}
	}
	for _, line := range commands {
		s.command(line)
	}
}

// interrupt ends the newest thing that the user waits for, and reports whether
// there was one. Runs are not among those.
func (s *screen) interrupt() bool {
	for _, c := range slices.Backward(s.commands) {
		if c.interrupt() {
			return true
		}
	}
	return s.interruptTurn()
}

// maxActivities is the most lines for what is under way.
const maxActivities = 4

// Draw implements ui.Screen.
func (s *screen) Draw(f *ui.Frame) []string {
	s.width.Store(int64(f.Width - 2))
	s.height = f.Height
	below := slices.Concat(s.turnLines(f), s.commandLines(f), s.runLines(f))
	if most := min(maxActivities, f.Height/5); len(below) > most {
		below = append(below[:max(most-1, 0)], f.Faint(fmt.Sprintf("   and %d more: /workflows", len(below)-max(most-1, 0))))
	}
	if f.Covered {
		return append(ui.Fill(s.past.Lines(f.Style, f.Height-len(below)-1), f.Height-len(below)), below...)
	}
	if menu := s.menu.lines(f); menu != nil {
		below = menu
	}

	rows, x, y := s.editor.Lines(f.Width-6, max(f.Height/3, 1))
	if !s.Typing() {
		rows[0] = f.Faint("Ask the agent, or type / for commands")
	}
	for i, row := range rows {
		rows[i] = "   " + row
	}
	rows[0] = " " + f.Accent("›") + rows[0][2:]
	room := max(f.Height-len(below)-len(rows)-3, 0)
	past := ui.Fill(s.past.Lines(f.Style, room-1), room)
	// The wheel is left to the terminal, for selecting, until there is more to see.
	f.Wheel = s.past.Place() != ""
	f.Cursor = tea.NewCursor(x+4, room+len(below)+1+y)
	return slices.Concat(past, below, ui.Box(rows, f.Width, f.Faint), []string{s.statusLine(f)})
}

func (s *screen) statusLine(f *ui.Frame) string {
	var right string
	switch results := len(s.pending().Results); {
	case s.flash != "":
		right = f.Warn(s.flash)
	case f.Asking:
		right = f.Warn("a question waits for this line to end")
	case !s.past.AtEnd():
		right = f.Warn("more below") + f.Faint(" pgdn")
	case s.menu.isOpen():
		right = f.Hints(ui.Hint{Key: "tab", Does: "complete"}, ui.Hint{Key: "↑↓", Does: "choose"})
	case results > 0:
		right = f.Good(present.Count(results, "result") + " attached")
	case len(s.runs) > 0:
		right = f.Hints(ui.Hint{Key: "ctrl+o", Does: "view runs"})
	default:
		right = f.Accent("/help")
	}
	return f.Ends(s.place.line(f, right), right)
}
