package session

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
)

// menu offers the words that could complete the one being typed.
type menu struct {
	query *query
	// typed is the word so far, and matches what begins with it.
	typed   string
	matches []cli.Completion
	cursor  ui.Cursor
	// chosen says that the cursor was moved, so Enter takes its word.
	chosen, closed bool
}

// query asks once for all that may follow a line's whole words. Each further
// letter only narrows that.
type query struct {
	lead  string
	ready chan struct{}
	found []cli.Completion
}

func (m *menu) isOpen() bool { return !m.closed && len(m.matches) > 0 }

// forget drops what was found, which may have become stale.
func (m *menu) forget() { m.query = nil }

// suggest fits the menu to the text before the cursor.
func (s *screen) suggest() {
	m := &s.menu
	line, ok := strings.CutPrefix(s.editor.Before(), "/")
	lead := line[:strings.LastIndexByte(line, ' ')+1]
	typed := line[len(lead):]
	if !ok || !isCommand(s.editor.Text()) {
		m.matches = nil
		return
	}
	words, err := split(lead)
	if err != nil {
		m.matches = nil
		return
	}
	var seed string
	if strings.HasPrefix(typed, "-") {
		seed = "--"
	}
	if m.query == nil || m.query.lead != lead+seed {
		q := &query{lead: lead + seed, ready: make(chan struct{})}
		m.query = q
		go func() {
			q.found = s.app.Complete(s.ctx, words, seed)
			if len(words) < 2 {
				slices.SortStableFunc(q.found, func(a, b cli.Completion) int { return rank(a) - rank(b) })
			}
			close(q.ready)
			s.post(s.suggest)
		}()
	}

	var matches []cli.Completion
	select {
	case <-m.query.ready:
		matches = slices.DeleteFunc(slices.Clone(m.query.found), func(c cli.Completion) bool { return !strings.HasPrefix(c.Word, typed) })
	default:
	}
	if typed != m.typed || !slices.Equal(matches, m.matches) {
		m.typed, m.matches, m.chosen = typed, matches, false
		m.cursor.At = max(slices.IndexFunc(matches, func(c cli.Completion) bool { return c.Word == typed }), 0)
	}
}

// mostUsed are the commands that the menu lists before the others, in this order.
var mostUsed = []string{"workflows", "jobs", "computers", "bring", "sessions", "help", "run", "list", "attach", "stop", "show"}

func rank(c cli.Completion) int {
	if i := slices.Index(mostUsed, c.Word); i >= 0 {
		return i
	}
	return len(mostUsed)
}

// tabPatience is how long Tab waits for an answer, which needs no network.
const tabPatience = 50 * time.Millisecond

// menuKey reports whether the menu took key.
func (s *screen) menuKey(key string) bool {
	m := &s.menu
	if key == "tab" && m.query != nil {
		select {
		case <-m.query.ready:
		case <-time.After(tabPatience):
		}
		m.closed = false
		s.suggest()
	}
	if !m.isOpen() {
		return false
	}
	switch n := len(m.matches); {
	case key == "tab" || key == "enter" && (m.chosen || s.editor.Text() == "/"):
		word := m.matches[m.cursor.At].Word
		if !strings.HasSuffix(word, "=") && !strings.HasSuffix(word, "/") { // an input's value, or a model's name, has yet to follow
			word += " "
		}
		s.editor.SetBefore(strings.TrimSuffix(s.editor.Before(), m.typed) + word)
	case key == "down" || key == "ctrl+n":
		m.cursor.At, m.chosen = (m.cursor.At+1)%n, true
	case key == "up" || key == "ctrl+p" || key == "shift+tab":
		m.cursor.At, m.chosen = (m.cursor.At+n-1)%n, true
	case key == "esc":
		m.closed = true
	default:
		return false
	}
	return true
}

func (m *menu) lines(f *ui.Frame) (lines []string) {
	if !m.isOpen() {
		return nil
	}
	width := 0
	for _, match := range m.matches {
		width = max(width, ansi.StringWidth(match.Word))
	}
	from, to := m.cursor.Window(len(m.matches), min(8, f.Height/3))
	var count string
	if to-from < len(m.matches) {
		count = f.Faint(fmt.Sprintf("%d of %d", m.cursor.At+1, len(m.matches)))
	}
	lines = []string{f.Rule("", count)}
	for i := from; i < to; i++ {
		mark, word := " ", f.Accent(ui.Pad(m.matches[i].Word, min(width, f.Width/2)))
		if i == m.cursor.At {
			mark, word = f.Accent("▌"), ui.Select(word)
		}
		lines = append(lines, "  "+mark+" "+word+"  "+f.Faint(m.matches[i].About))
	}
	return lines
}
