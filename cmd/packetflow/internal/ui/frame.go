package ui

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

// beat is the time between the frames of something that moves.
const beat = 100 * time.Millisecond

// Frame is one drawing of a screen.
type Frame struct {
	present.Style
	Height int
	Now    time.Time
	// Asking says that a question is open, and Covered that it has the keys.
	Asking, Covered bool

	// Cursor is set by a screen that takes text, and Wheel by one that must
	// tell the mouse wheel from the arrow keys.
	Cursor *tea.Cursor
	Wheel  bool

	moving bool
}

// Spin is a spinner. Using one asks for the next frame.
func (f *Frame) Spin() string {
	f.moving = true
	return f.Spinner(int(f.Now.UnixMilli() / beat.Milliseconds()))
}

// Rule is a line across the window, with a title at each end if given.
func (f *Frame) Rule(left, right string) string {
	if left != "" {
		left = " " + left + " "
	}
	if right != "" {
		right = " " + right + " "
	}
	left = present.Fit(left, max(f.Width-ansi.StringWidth(right)-3, 1))
	gap := max(f.Width-ansi.StringWidth(left+right)-2, 0)
	return f.Faint("─") + left + f.Faint(strings.Repeat("─", gap)) + right + f.Faint("─")
}

// Ends puts left and right at the two ends of a line, and cuts left to fit.
func (f *Frame) Ends(left, right string) string {
	return Pad(left, f.Width-ansi.StringWidth(right)-2) + " " + right
}

// Select marks the text under the cursor. Reverse video needs no colour, and
// suits any background.
func Select(text string) string { return "\x1b[7m" + ansi.Strip(text) + "\x1b[27m" }

// Hint is a key and what it does.
type Hint struct{ Key, Does string }

// Hints is a line of help. The last hint always stays, and those before it go
// from the end until the rest fit.
func (f *Frame) Hints(hints ...Hint) string {
	var parts []string
	for _, hint := range hints {
		parts = append(parts, f.Accent(hint.Key)+" "+f.Faint(hint.Does))
	}
	for {
		line := " " + strings.Join(parts, "  ")
		if len(parts) < 2 || ansi.StringWidth(line) <= f.Width {
			return line
		}
		parts = append(parts[:len(parts)-2], parts[len(parts)-1])
	}
}

// Pad makes text exactly width columns wide.
func Pad(text string, width int) string {
	if width <= 0 {
		return ""
	}
	text = present.Fit(text, width)
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// PadLeft aligns text to the right of width columns.
func PadLeft(text string, width int) string {
	return strings.Repeat(" ", max(width-ansi.StringWidth(text), 0)) + text
}

// Fill makes lines exactly height long.
func Fill(lines []string, height int) []string {
	height = max(height, 0)
	return append(lines, make([]string, max(height-len(lines), 0))...)[:height]
}

// Box draws a border around lines, width columns wide in all.
func Box(lines []string, width int, paint func(string) string) []string {
	edge := strings.Repeat("─", width-2)
	box := []string{paint("╭" + edge + "╮")}
	for _, line := range lines {
		box = append(box, paint("│")+Pad(line, width-2)+ansi.ResetStyle+paint("│"))
	}
	return append(box, paint("╰"+edge+"╯"))
}
