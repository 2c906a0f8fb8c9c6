package present

import (
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Style paints text. It keeps to the terminal's own palette, which suits a
// light or a dark background without asking which it is. The zero Style is plain.
type Style struct {
	Color bool
	// Width is the columns that text may take; zero is no limit.
	Width int
	// InSession says that the reader types commands with a slash.
	InSession bool
}

func (s Style) paint(on, off, text string) string {
	if !s.Color || text == "" {
		return text
	}
	// Each line stands alone, so that a viewer can show any of them.
	on, off = "\x1b["+on+"m", "\x1b["+off+"m"
	return on + strings.ReplaceAll(text, "\n", off+"\n"+on) + off
}

// Bold marks a heading or a name.
func (s Style) Bold(text string) string { return s.paint("1", "22", text) }

// Faint marks what matters less.
func (s Style) Faint(text string) string { return s.paint("2", "22", text) }

// Bad marks a failure.
func (s Style) Bad(text string) string { return s.paint("31", "39", text) }

// Good marks a success.
func (s Style) Good(text string) string { return s.paint("32", "39", text) }

// Warn marks what is under way or needs attention.
func (s Style) Warn(text string) string { return s.paint("33", "39", text) }

// Accent marks what can be typed: an id, a command, code.
func (s Style) Accent(text string) string { return s.paint("36", "39", text) }

// State is any state of a run, step, job, verification or check.
type State interface {
	jobs.Status | api.RunStatus | api.Verification | jobs.Level
}

func (s Style) look(state string) (glyph string, paint func(string) string) {
	switch state {
	case "completed", "passed", "ok":
		return "✓", s.Good
	case "failed", "fail":
		return "✗", s.Bad
	case "lost":
		return "?", s.Bad
	case "running", "pending":
		return "●", s.Warn
	case "paused", "warn":
		return "!", s.Warn
	case "cancelled", "skipped":
		return "-", s.Faint
	}
	return "○", s.Faint
}

// Glyph is one column that tells a state, with or without colour.
func Glyph[T State](s Style, state T) string {
	glyph, paint := s.look(string(state))
	return paint(glyph)
}

// Word is a state's name in its colour.
func Word[T State](s Style, state T) string {
	_, paint := s.look(string(state))
	return paint(Line(string(state)))
}

// Spinner stands for the glyph of something running, in the given frame.
func (s Style) Spinner(frame int) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return s.Warn(string(frames[frame%len(frames)]))
}

// Join puts a dot between those parts that are not empty.
func (s Style) Join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, s.Faint(" · "))
}
