package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/termios"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// Prompter returns a function that asks on out and reads a line from in. It
// is nil unless both are terminals.
func Prompter(in *os.File, out Stream) func(context.Context, api.Prompt) (string, error) {
	fd := int(in.Fd())
	if !out.Terminal || !term.IsTerminal(fd) {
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
		line, err := readLine(ctx, in, fd)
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
	err = termios.SetTermios(fd, uint32(settings.Ispeed), uint32(settings.Ospeed), nil, nil, nil, nil, //nolint:unconvert // they are wider on macOS
		map[termios.L]bool{termios.ECHO: false})
	return func() { _ = term.Restore(fd, state) }, err
}

// readLine reads only once a line is there, so a question that is withdrawn
// leaves no read behind to take the next answer.
func readLine(ctx context.Context, in *os.File, fd int) (string, error) {
	for !readable(fd, 50*time.Millisecond) {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
	}
	line := make([]byte, 4096)
	n, err := in.Read(line)
	if err != nil {
		return "", errors.New("the question got no answer")
	}
	return strings.TrimRight(string(line[:n]), "\r\n"), nil
}

// readable uses select, because poll does not work on a terminal on macOS.
func readable(fd int, wait time.Duration) bool {
	var set unix.FdSet
	set.Set(fd)
	limit := unix.NsecToTimeval(wait.Nanoseconds())
	n, err := unix.Select(fd+1, &set, nil, nil, &limit)
	return err == nil && n > 0
}
