// Package ui is what the Workflow View and the session are drawn with: a stack
// of screens, questions that lie over them, and a pager.
//
// One goroutine owns every screen. Others reach it through Post and Ask, so
// nothing that waits is ever between a key and its frame.
package ui

import (
	"context"
	"errors"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

// Screen fills the window.
type Screen interface {
	// Open starts the screen's work, which ctx ends when the screen is closed.
	Open(ctx context.Context)
	// Input takes a key, a paste or a turn of the wheel.
	Input(tea.Msg)
	// Draw gives the frame's lines.
	Draw(*Frame) []string
}

// UI is one terminal's screens.
type UI struct {
	// InSession is as in present.Style.
	InSession bool

	color bool
	ctx   context.Context
	send  func(tea.Msg)

	width, height int
	stack         []opened
	dialogs       []*dialog
	shown         *dialog
	view          tea.View
	drawn         time.Time
	// ticking and behind say that a tick, or a catchUp, is on its way.
	ticking, behind bool
}

type opened struct {
	Screen
	close context.CancelFunc
}

type (
	posted  func()
	tick    struct{}
	catchUp struct{}
)

// Run shows the screen that first makes, until it is closed or ctx ends.
func Run(ctx context.Context, color bool, first func(*UI) Screen) error {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	u := &UI{color: color, ctx: inner}
	// Only the terminal's own palette is used, so there is nothing to detect.
	profile := colorprofile.ASCII
	if color {
		profile = colorprofile.ANSI
	}
	program := tea.NewProgram(model{u, first(u)}, tea.WithContext(ctx), tea.WithColorProfile(profile), tea.WithFPS(120))
	u.send = program.Send
	_, err := program.Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// Post runs change on the screens' goroutine, unless ctx has ended by then. It
// must be called from another.
func (u *UI) Post(ctx context.Context, change func()) {
	u.send(posted(func() {
		if ctx.Err() == nil && len(u.stack) > 0 {
			change()
		}
	}))
}

// Push opens a screen over the present one.
func (u *UI) Push(screen Screen) {
	ctx, cancel := context.WithCancel(u.ctx)
	u.stack = append(u.stack, opened{screen, cancel})
	screen.Open(ctx)
}

// Close closes a screen and those over it. Closing the first ends Run.
func (u *UI) Close(screen Screen) {
	for i, open := range u.stack {
		if open.Screen == screen {
			for _, over := range u.stack[i:] {
				over.close()
			}
			u.stack = u.stack[:i]
			return
		}
	}
}

// Quit closes every screen.
func (u *UI) Quit() { u.Close(u.stack[0].Screen) }

func (u *UI) top() Screen { return u.stack[len(u.stack)-1].Screen }

// model keeps Bubble Tea's methods out of UI's.
type model struct {
	*UI
	first Screen
}

func (m model) Init() tea.Cmd {
	m.Push(m.first)
	return nil
}

func (m model) View() tea.View { return m.view }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if len(m.stack) == 0 {
		return m, tea.Quit
	}
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = max(msg.Width, 1), msg.Height
	case posted:
		msg()
		if len(m.stack) > 0 && time.Since(m.drawn) < refresh {
			return m, m.drawSoon()
		}
	case loan:
		return m, tea.Exec(msg, func(error) tea.Msg { return catchUp{} })
	case catchUp:
		m.behind = false
	case tick:
		m.ticking = false
	case tea.KeyPressMsg, tea.PasteMsg, tea.MouseWheelMsg:
		if key, ok := msg.(tea.KeyPressMsg); ok && key.String() == "ctrl+z" {
			return m, tea.Suspend
		}
		if m.shown != nil {
			m.shown.input(msg)
		} else {
			m.top().Input(msg)
		}
	}
	if len(m.stack) == 0 {
		return m, tea.Quit
	}
	if moving := m.draw(); !moving || m.ticking {
		return m, nil
	}
	m.ticking = true
	return m, tea.Tick(beat, func(time.Time) tea.Msg { return tick{} })
}

// refresh is the least time between frames that no key asked for, so that a
// flood of output costs no more drawing than a trickle.
const refresh = 16 * time.Millisecond

func (u *UI) drawSoon() tea.Cmd {
	if u.behind {
		return nil
	}
	u.behind = true
	return tea.Tick(refresh, func(time.Time) tea.Msg { return catchUp{} })
}

// The smallest window that screens lay themselves out for.
const minWidth, minHeight = 30, 10

// draw makes the next frame, and reports whether it changes with time.
func (u *UI) draw() (moving bool) {
	f := &Frame{Style: present.Style{Color: u.color, Width: u.width, InSession: u.InSession}, Height: u.height, Now: time.Now()}
	lines := []string{"Too small a window."}
	if u.width == 0 {
		lines = nil // its size is on the way
	}
	if u.width >= minWidth && u.height >= minHeight {
		u.chooseDialog(f.Now)
		f.Asking = len(u.dialogs) > 0
		lines = u.drawScreen(f)
	}
	for i, line := range lines {
		lines[i] = present.Fit(line, u.width) + ansi.ResetStyle
	}
	u.view = tea.View{Content: strings.Join(lines, "\n"), AltScreen: true, Cursor: f.Cursor}
	u.drawn = f.Now
	if f.Wheel {
		u.view.MouseMode = tea.MouseModeCellMotion
	}
	return f.moving
}

// drawScreen gives the screen the room that a question leaves.
func (u *UI) drawScreen(f *Frame) []string {
	if u.shown == nil {
		return Fill(u.top().Draw(f), f.Height)
	}
	box, cursor := u.shown.draw(f)
	f.Height, f.Covered = f.Height-len(box), true
	lines := append(Fill(u.top().Draw(f), f.Height), box...)
	f.Cursor = cursor
	if cursor != nil {
		cursor.Y += f.Height
	}
	return lines
}
