// Package present turns runs, jobs and other people's text into lines that are
// safe and pleasant on a terminal. It does no input or output, so the command
// line and the terminal UI share it.
//
// Functions that take API types or whole documents clean their text. A Style
// only paints: give it text that has been through Clean, Line or Visible.
package present

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Unsafe reports whether r can command a terminal or reorder the text on it.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= 0x202a && unicode.Is(unicode.Bidi_Control, r)
}

// Clean removes escape sequences and control characters, apart from newlines
// and tabs. A carriage return becomes a newline, so nothing is overwritten.
func Clean(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, Unsafe) {
		return text
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	// Line by line, since a sequence that never ends would swallow the rest.
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.Map(func(r rune) rune {
			if Unsafe(r) {
				return -1
			}
			return r
		}, ansi.Strip(line))
	}
	return strings.Join(lines, "\n")
}

// Line is text made clean and put on one line.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// Visible spells control characters out. It is for text that the user must
// judge, such as a patch or a command, where leaving anything out would mislead.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case !Unsafe(r):
			out.WriteRune(r)
		case r < 0x80:
			out.WriteString("^" + string(r^0x40))
		default:
			fmt.Fprintf(&out, "<U+%04X>", r)
		}
	}
	return out.String()
}

// Gist is text on one line, for a column or a status: its Cause, or else the first line that says something.
func Gist(text string) string {
	if cause := Cause(text); cause != "" {
		return cause
	}
	const most = 1024
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return Fit(Line(first[:min(len(first), most)]), 200)
}

// Fit cuts a line, painted or not, to width columns. Zero is no limit.
func Fit(line string, width int) string {
	if width <= 0 {
		return line
	}
	return ansi.Truncate(line, width, "…")
}

// Indent puts prefix before each line of text, and ends it with a newline.
func Indent(text, prefix string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		out.WriteString(strings.TrimRight(prefix+line, " ") + "\n")
	}
	return out.String()
}
