// Package terminal runs a program in a pseudo-terminal, and keeps the screen
// that a user would see.
package terminal

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Keys that have no letter.
const (
	Enter, Tab, Esc      = "\r", "\t", "\x1b[27u"
	Up, Down             = "\x1b[A", "\x1b[B"
	PageDown             = "\x1b[6~"
	CtrlC, CtrlD, CtrlO  = "\x03", "\x04", "\x0f"
	BeginPaste, EndPaste = "\x1b[200~", "\x1b[201~"
)

// patience only catches a hang.
const patience = time.Minute

// Terminal is safe for concurrent use.
type Terminal struct {
	cmd    *exec.Cmd
	pty    *os.File
	exited chan struct{}

	mu      sync.Mutex
	screen  *vt.Emulator
	written strings.Builder
	changed chan struct{}
}

// Start starts cmd in a window of the given size.
func Start(cmd *exec.Cmd, width, height int) (*Terminal, error) {
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		return nil, err
	}
	t := &Terminal{cmd: cmd, pty: file, exited: make(chan struct{}), screen: vt.NewEmulator(width, height), changed: make(chan struct{})}
	go func() {
		// The emulator blocks until its answers to queries are read.
		_, _ = io.Copy(file, t.screen)
		_, _ = io.Copy(io.Discard, t.screen)
	}()
	go func() {
		defer close(t.exited)
		_, _ = io.Copy(display{t}, file)
		_ = cmd.Wait()
		_ = t.screen.InputPipe().(io.Closer).Close()
	}()
	return t, nil
}

type display struct{ *Terminal }

func (d display) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.written.Write(data)
	close(d.changed)
	d.changed = make(chan struct{})
	return d.screen.Write(data)
}

// Look lends the emulator to look, for a screen's colours.
func (t *Terminal) Look(look func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	look(t.screen)
}

// Text is the screen now.
func (t *Terminal) Text() (text string) {
	t.Look(func(screen *vt.Emulator) { text = screen.String() })
	return text
}

// Written is all that the program has sent, escapes included.
func (t *Terminal) Written() (text string) {
	t.Look(func(*vt.Emulator) { text = t.written.String() })
	return text
}

// Await waits for a screen that ok accepts, and returns it.
func (t *Terminal) Await(ok func(screen string) bool) (text string, err error) {
	limit := time.After(patience)
	for over := false; ; {
		var changed <-chan struct{}
		t.Look(func(screen *vt.Emulator) { text, changed = screen.String(), t.changed })
		if ok(text) {
			return text, nil
		} else if over {
			return text, fmt.Errorf("the screen stayed:\n%s", text)
		}
		select {
		case <-changed:
		case <-t.exited:
			over = true
		case <-limit:
			over = true
		}
	}
}

// Type sends keys.
func (t *Terminal) Type(keys string) error {
	_, err := t.pty.WriteString(keys)
	return err
}

// Resize changes the window, and tells the program.
func (t *Terminal) Resize(width, height int) error {
	t.Look(func(screen *vt.Emulator) { screen.Resize(width, height) })
	return pty.Setsize(t.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Wait gives the program's exit code.
func (t *Terminal) Wait() (int, error) {
	select {
	case <-t.exited:
		return t.cmd.ProcessState.ExitCode(), nil
	case <-time.After(patience):
		return 0, fmt.Errorf("the program did not exit:\n%s", t.Text())
	}
}

// Close ends the program, if need be.
func (t *Terminal) Close() {
	_ = t.cmd.Process.Kill()
	<-t.exited
	_ = t.pty.Close()
}
