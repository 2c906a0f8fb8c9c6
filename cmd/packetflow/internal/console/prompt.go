package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/termios"
	"golang.org/x/term"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// Prompter returns a function that asks on out and reads a line from in. It
// is nil unless both are terminals.
func Prompter(in *os.File, out Stream) func(context.Context, api.Prompt) (string, error) {
	fd := int(in.Fd())
	if !out.Terminal || !IsTerminal(in) {
		return nil
	}
	return func(ctx context.Context, prompt api.Prompt) (string, error) {
		// What was typed before the question is no answer to it.
		for readable(fd, 0) {
			if _, err := in.Read(make([]byte, 4096)); err != nil {
				break
			}
		}
		if prompt.Secret {
			restore, err := hideTyping(fd)
			if err != nil {
				return "", fmt.Errorf("turn the terminal's echo off: %w", err)
			}
			defer restore()
		}
		out.Print(strings.TrimRight(present.Clean(prompt.Text), " ") + " ")
		line, err := readLine(ctx, in)
		if prompt.Secret || err != nil {
			out.Print("\n")
		}
		return line, err
	}
}

func hideTyping(fd int) (restore func(), err error) {
	state, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	settings, err := termios.GetTermios(fd)
	if err != nil {
		return nil, err
	}
	inSpeed, outSpeed := uint32(settings.Ispeed), uint32(settings.Ospeed) //nolint:unconvert // they are wider on macOS
	err = termios.SetTermios(fd, inSpeed, outSpeed, nil, nil, nil, nil, map[termios.L]bool{termios.ECHO: false})
	return func() { _ = term.Restore(fd, state) }, err
}

func readLine(ctx context.Context, in *os.File) (string, error) {
	line := make([]byte, 4096)
	n, err := Read(ctx, in, line)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), errors.New("the question got no answer"))
	}
	return strings.TrimRight(string(line[:n]), "\r\n"), nil
}
