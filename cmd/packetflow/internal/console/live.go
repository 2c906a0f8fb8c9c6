package console

import (
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// Live keeps a few lines up to date at the bottom of a stream, below what has
// been printed for good. It changes no mode of the terminal, so a process that
// is killed leaves nothing to restore. It is safe for concurrent use.
type Live struct {
	Stream Stream

	mu    sync.Mutex
	lines []string
}

// Print writes whole lines above the live ones.
func (l *Live) Print(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if text != "" {
		l.paint(text, l.lines)
	}
}

// Draw replaces the live lines, which must fit the window. Nil removes them.
func (l *Live) Draw(lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(lines, l.lines) {
		l.paint("", lines)
	}
}

// paint makes one write, and overwrites lines in place so that none flickers.
func (l *Live) paint(above string, lines []string) {
	var out strings.Builder
	if len(l.lines) > 0 {
		// A window that has become narrower has wrapped the old lines.
		width, _ := l.Stream.Size()
		rows := 0
		for _, line := range l.lines {
			rows += max(ansi.StringWidth(line)-1, 0)/width + 1
		}
		out.WriteString("\r" + ansi.CursorUp(rows))
		if above != "" || len(lines) == 0 {
			out.WriteString(ansi.EraseScreenBelow)
		}
	}
	out.WriteString(above)
	for _, line := range lines {
		out.WriteString(line + ansi.EraseLineRight + "\n")
	}
	if len(lines) > 0 {
		out.WriteString(ansi.EraseScreenBelow)
	}
	l.lines = lines
	l.Stream.Print(out.String())
}
