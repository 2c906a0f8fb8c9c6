package inside

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

// OnTerminal gives a shell this process's terminal, and leaves that as it found it.
func OnTerminal(ctx context.Context, controller client.Client, shell api.Shell) (exit jobs.ShellExit, err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)

	fd, aside := int(os.Stdin.Fd()), console.Open(os.Stderr)
	describe := func() *jobs.Terminal {
		columns, rows, _ := term.GetSize(fd) // with no size, the shell's programs guess one, as they would here
		return &jobs.Terminal{Name: os.Getenv("TERM"), Columns: columns, Rows: rows}
	}
	shell.Terminal = describe()
	controller.Prompt = console.Prompter(os.Stdin, aside)
	controller.Notice = func(text string) { aside.Print(aside.Style().Faint(present.Line(text)) + "\r\n") }

	l, out := newLine(), &display{Writer: os.Stdout}
	var cooked *term.State
	defer func() {
		if cooked == nil {
			return
		}
		if err != nil || exit.Code > 128 {
			aside.Print(out.reset(aside))
		}
		_ = term.Restore(fd, cooked)
	}()
	opened := func(place jobs.ShellPlace) (err error) {
		aside.Print(welcome(aside.Style(), place))
		cooked, err = term.MakeRaw(fd)
		if err != nil {
			return fmt.Errorf("put the terminal in raw mode: %w", err)
		}
		go func() {
			for {
				select {
				case <-resized:
					l.send(ctx, jobs.ShellInput{Resized: describe()})
				case <-ctx.Done():
					return
				}
			}
		}()
		return nil
	}
	exit, err = l.run(ctx, controller, shell, Streams{In: os.Stdin, Out: out, Err: out, Opened: opened})
	if err != nil && ctx.Err() != nil {
		err = jobs.Errorf(jobs.CodeCancelled, "the shell was closed: %v", context.Cause(ctx))
	}
	return exit, err
}

func welcome(s present.Style, place jobs.ShellPlace) string {
	text := s.Bold(present.Line(place.Node)) + ":" + present.Line(place.Dir) + "\n"
	for _, note := range place.Notes {
		text += s.Faint(present.Line(note)) + "\n"
	}
	return text
}

// display is the terminal's output, and knows whether a program has left it on the alternate screen.
type display struct {
	io.Writer
	alternate bool
	// last is the end of the output so far, which may be the start of a switch of screens.
	last []byte
}

func (d *display) Write(p []byte) (int, error) {
	const switchScreen = "\x1b[?1049"
	text := append(d.last, p...)
	whole := text[:max(len(text)-1, 0)] // with room for the letter that says which way
	if i := bytes.LastIndex(whole, []byte(switchScreen)); i >= 0 {
		d.alternate = text[i+len(switchScreen)] == 'h'
	}
	d.last = bytes.Clone(text[max(len(text)-len(switchScreen), 0):])
	return d.Writer.Write(p)
}

// reset undoes the modes that a killed program may have left on: the cursor keys'
// mode, a hidden cursor, reports of the mouse and of focus, bracketed paste, and colours.
func (d *display) reset(on console.Stream) string {
	if !on.Redraw {
		return "\r\n"
	}
	modes := "\x1b[?1l\x1b>\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l" + ansi.ResetStyle
	if d.alternate {
		modes = "\x1b[?1049l" + modes
	}
	return modes + "\r\n"
}
