// Package console talks to the terminal, or to the pipe that stands in for it.
// It never queries the terminal, which would cost a round trip at each start.
package console

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

// Stream is an output, and what is known of its reader.
type Stream struct {
	io.Writer
	// Terminal says that a person reads it, so text is cleaned and laid out.
	Terminal bool
	Color    bool
	// Redraw says that it obeys cursor movements.
	Redraw bool
	// InSession is as in present.Style.
	InSession bool
	// Size, if set, gives the window's columns and rows.
	Size func() (width, height int)
}

// Open describes stdout or stderr.
func Open(file *os.File) Stream {
	fd := int(file.Fd())
	if !term.IsTerminal(fd) {
		return Stream{Writer: file}
	}
	capable := os.Getenv("TERM") != "dumb"
	return Stream{
		Writer: file, Terminal: true, Redraw: capable, Color: capable && os.Getenv("NO_COLOR") == "",
		Size: func() (int, int) {
			if width, height, err := term.GetSize(fd); err == nil && width > 0 && height > 0 {
				return width, height
			}
			return 80, 24
		},
	}
}

// FullScreen reports whether a person at in can be shown whole screens on out.
func FullScreen(in *os.File, out Stream) bool { return out.Redraw && IsTerminal(in) }

// Style is how text should be painted and laid out for the stream now.
func (s Stream) Style() present.Style {
	style := present.Style{Color: s.Color, InSession: s.InSession}
	if s.Size != nil {
		style.Width, _ = s.Size()
	}
	return style
}

// Print writes text. A reader that has gone is no fault of the command's.
func (s Stream) Print(text string) { _, _ = io.WriteString(s, text) }
