package process

import (
	"fmt"
	"io"
	"math"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal is a pseudo-terminal for one command.
type Terminal struct{ ours, theirs *os.File }

// OpenTerminal makes one of the given size.
func OpenTerminal(columns, rows int) (*Terminal, error) {
	master, theirs, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a terminal on the computer: %w", err)
	}
	defer master.Close()
	// The library's file blocks, and so neither a deadline nor Close would end a read of it.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = theirs.Close()
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // it fails only for a bad descriptor
	t := &Terminal{ours: os.NewFile(uintptr(fd), "terminal"), theirs: theirs}
	t.Resize(columns, rows)
	return t, nil
}

// Resize also signals the command. It does nothing once the terminal is closed.
func (t *Terminal) Resize(columns, rows int) {
	fit := func(n int) uint16 { return uint16(min(max(n, 0), math.MaxUint16)) }
	if raw, err := t.ours.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: fit(columns), Row: fit(rows)})
		})
	}
}

// HangUp sends the command SIGHUP, which ends an interactive shell where TERM does not.
func (t *Terminal) HangUp() { _ = t.ours.Close() }

// Close frees the terminal.
func (t *Terminal) Close() {
	t.HangUp()
	_ = t.theirs.Close()
}

// streams joins the terminal to a command's Stdin and Stdout.
func (t *Terminal) streams(c Command) *streams {
	s := &streams{theirs: []*os.File{t.theirs, t.theirs, t.theirs}, outputs: []*os.File{t.ours}}
	go func() { _, _ = io.Copy(t.ours, c.Stdin) }()
	s.copying.Go(func() { drain(c.Stdout, t.ours) })
	return s
}
