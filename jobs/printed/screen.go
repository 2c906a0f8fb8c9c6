// Package printed makes what a command prints fit to keep and to read. It folds
// progress bars into the lines that a terminal would be left with, and decides
// which of a long job's events stay. The agent, the controller and its clients share it.
package printed

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxRows is how many lines can be redrawn together.
	maxRows = 32
	// maxRow is the length past which a line is passed on in pieces.
	maxRow = 16 << 10
	// maxEscape bounds an escape sequence, past which it counts as text.
	maxEscape = 32
	// loneRedraws is how often a line is redrawn, with no visit to the lines above, before those count as finished.
	loneRedraws = 3
)

// Gap stands where some bytes of output are left out.
func Gap(size int64) string { return fmt.Sprintf("\n[... %d bytes left out ...]\n", size) }

// Screen follows the cursor of one stream, however that is cut into writes. A line
// is live while it may yet be redrawn, and then it settles. Text that follows a
// carriage return replaces its whole line. Other text passes as it is, colours
// included, but for the CR of a CRLF. The zero Screen is ready to use.
type Screen struct {
	// rows are the live lines, of which the cursor is in the one numbered at.
	rows []row
	at   int
	// returned says that the cursor has moved to the start of its row.
	returned bool
	// redraws counts how often that row has been drawn since the cursor came to it.
	redraws int
	// escape is a sequence that has yet to end.
	escape  []byte
	settled []byte
}

type row struct {
	text []byte
	// drawn marks a row that was written after a move of the cursor, and stacked one of several that are redrawn together.
	drawn, stacked bool
}

func (r row) shown() []byte {
	if r.drawn {
		return bytes.TrimRight(r.text, " ")
	}
	return r.text
}

// Feed takes more output, and returns what has settled. That is valid until the next call.
func (s *Screen) Feed(p []byte) []byte {
	s.settled = s.settled[:0]
	if len(s.rows) == 0 {
		s.rows = append(s.rows, row{})
	}
	for len(p) > 0 {
		if len(s.escape) > 0 {
			p = s.readEscape(p)
			continue
		}
		n := s.plainLength(p)
		if n > 0 {
			s.print(p[:n])
		} else {
			s.control(p[0])
		}
		p = p[max(n, 1):]
	}
	return s.settled
}

// plainLength is how much of p is text. While no line is being redrawn, newlines are text too.
func (s *Screen) plainLength(p []byte) int {
	redrawing := len(s.rows) > 1 || s.rows[0].drawn || s.returned
	for i, b := range p {
		if b < ' ' && (b == '\r' || b == '\b' || b == '\x1b' || b == '\n' && redrawing) {
			return i
		}
	}
	return len(p)
}

func (s *Screen) print(text []byte) {
	if s.returned {
		s.returned = false
		s.rows[s.at].text, s.rows[s.at].drawn = s.rows[s.at].text[:0], true
		s.redraws++
		if s.redraws >= loneRedraws {
			s.settle(s.at)
		}
	}
	if end := bytes.LastIndexByte(text, '\n') + 1; end > 0 { // then this row is the only one
		s.settled = append(append(s.settled, s.rows[0].text...), text[:end]...)
		s.rows[0].text, text = s.rows[0].text[:0], text[end:]
	}
	s.rows[s.at].text = append(s.rows[s.at].text, text...)
	if len(s.rows[s.at].text) > maxRow {
		s.settle(s.at)
		long := s.rows[0].text
		whole := WholeLength(long)
		s.settled = append(s.settled, long[:whole]...)
		s.rows[0] = row{text: slices.Clone(long[whole:])}
	}
}

func (s *Screen) control(b byte) {
	current := &s.rows[s.at]
	switch b {
	case '\r':
		s.returned = true
	case '\n':
		s.newline()
	case '\b':
		if !s.returned {
			_, size := utf8.DecodeLastRune(current.text)
			current.text = current.text[:len(current.text)-size]
		}
	default:
		s.escape = append(s.escape, b)
	}
}

// newline settles an ordinary line, with all that stands above it. A bar stays
// live, since nested bars go down by a newline and come back up.
func (s *Screen) newline() {
	s.redraws = 0
	s.returned = s.at < len(s.rows)-1 // the cursor goes down onto a row that is there already
	s.at++
	if s.returned {
		return
	}
	left := s.rows[s.at-1]
	s.rows = append(s.rows, row{})
	if !left.drawn && (len(left.text) > 0 || s.at == 1) {
		s.settle(s.at)
	}
	s.settle(max(len(s.rows)-maxRows, 0))
}

// settle passes on the first n rows, less those that were wiped.
func (s *Screen) settle(n int) {
	for _, r := range s.rows[:n] {
		if text := r.shown(); len(text) > 0 || !r.drawn {
			s.settled = append(append(s.settled, text...), '\n')
		}
	}
	s.rows = slices.Delete(s.rows, 0, n)
	s.at -= n
}

// readEscape takes the next byte of a sequence, and returns the rest.
func (s *Screen) readEscape(p []byte) []byte {
	b := p[0]
	belongs := len(s.escape) == 1 && b == '[' || len(s.escape) > 1 && b >= ' ' && b <= '~'
	if !belongs || len(s.escape) == maxEscape {
		s.print(s.escape)
		s.escape = s.escape[:0]
		return p
	}
	s.escape = append(s.escape, b)
	if len(s.escape) > 2 && b >= '@' {
		s.obey(string(s.escape[2:len(s.escape)-1]), b)
		s.escape = s.escape[:0]
	}
	return p[1:]
}

// obey carries out an escape sequence that moves the cursor or erases. Any other passes as text.
func (s *Screen) obey(argument string, command byte) {
	n, _ := strconv.Atoi(argument)
	steps := min(max(n, 1), maxRows)
	switch {
	case command == 'A' || command == 'F': // up
		s.up(steps)
	case command == 'B' || command == 'E': // down
		for range steps {
			s.newline()
		}
	case command == 'G' && n <= 1: // to the first column
		s.returned = true
	case command == 'K' || command == 'J': // erase the line, or all below
		if s.returned || command == 'K' && n > 0 {
			s.rows[s.at].text, s.rows[s.at].drawn = nil, true
		}
		if command == 'J' {
			s.rows = s.rows[:s.at+1]
		}
	case argument == "?25": // hides or shows the cursor
	case !s.returned: // a colour alone must not wipe a line
		s.print(s.escape)
	}
}

// up moves the cursor up. Rows that have settled cannot be drawn again, so it makes new ones in their place.
func (s *Screen) up(steps int) {
	missing := min(max(steps-s.at, 0), maxRows-len(s.rows))
	s.rows = slices.Insert(s.rows, 0, make([]row, missing)...)
	from := s.at + missing
	s.at = max(from-steps, 0)
	s.returned, s.redraws = true, 0
	for i := s.at; i <= from; i++ {
		s.rows[i].drawn, s.rows[i].stacked = true, true
	}
}

// Pause settles the bars that the cursor has left behind, unless it has come back to them before.
// Call it when something else is to be shown after them. idle says that the stream has long
// been silent, so that the cursor is not on its way back. It returns what Feed does.
func (s *Screen) Pause(idle bool) []byte {
	s.settled = s.settled[:0]
	if idle || !slices.ContainsFunc(s.rows[:s.at], func(r row) bool { return r.stacked }) {
		s.settle(s.at)
	}
	return s.settled
}

// Rest is what is live, as it would settle if the stream ended now.
func (s *Screen) Rest() string {
	if len(s.rows) == 0 {
		return ""
	}
	end := Screen{rows: slices.Clone(s.rows)}
	end.settle(len(s.rows) - 1)
	last := end.rows[0]
	if last.drawn || s.returned && len(last.text) > 0 {
		end.settle(1)
		return string(end.settled) + string(s.escape)
	}
	return string(end.settled) + string(last.text) + string(s.escape)
}

// Live is Rest to be shown for a moment: whole characters, in short lines that each end with a newline.
func (s *Screen) Live() string {
	const width = 400
	var live strings.Builder
	for _, r := range s.rows {
		if text := r.shown(); len(text) > 0 {
			live.Write(text[:WholeLength(text[:min(len(text), width)])])
			live.WriteByte('\n')
		}
	}
	return live.String()
}

// Fold is the whole of a command's output, as it settles.
func Fold(output string) string {
	var s Screen
	return string(s.Feed([]byte(output))) + s.Rest()
}

// FoldBars is Fold for a text that need not be a terminal's, and so leaves one
// that redraws nothing exactly as it is.
func FoldBars(text string) string {
	if strings.Count(text, "\r") == strings.Count(text, "\r\n") && !strings.ContainsAny(text, "\b\x1b") {
		return text
	}
	return Fold(text)
}

// WholeLength is the length of text without an unfinished last character.
func WholeLength(text []byte) int {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return i
			}
			break
		}
	}
	return len(text)
}
