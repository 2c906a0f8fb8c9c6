package world

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
)

// patience only catches a hang.
const patience = 2 * time.Minute

// Under nohup, every command would inherit the ignoring of SIGHUP, and tests that hang
// up on one would wait in vain. A signal that is caught instead is not inherited.
func init() {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
}

// Process is packetflow running beside the test, which ends it at the latest.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	terminal       *os.File
	exited         chan struct{}
}

// Start starts packetflow with pipes for its output.
func (w *World) Start(args ...string) *Process {
	w.t.Helper()
	p := &Process{t: w.t, cmd: w.Command(args...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	w.must(p.cmd.Start())
	p.reap(func() {})
	return p
}

// Terminal starts packetflow in a pseudo-terminal of 80x24. All that it
// writes, escapes included, counts as stdout.
func (w *World) Terminal(args ...string) *Process {
	w.t.Helper()
	p := &Process{t: w.t, cmd: w.Command(args...)}
	var err error
	p.terminal, err = pty.StartWithSize(p.cmd, &pty.Winsize{Cols: 80, Rows: 24})
	w.must(err)
	p.reap(func() {
		_, _ = io.Copy(&p.stdout, p.terminal)
		_ = p.terminal.Close()
	})
	return p
}

func (p *Process) reap(drain func()) {
	p.exited = make(chan struct{})
	go func() {
		defer close(p.exited)
		var draining sync.WaitGroup
		draining.Go(drain)
		_ = p.cmd.Wait()
		draining.Wait()
	}()
	p.t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	})
}

// Output is what has been written so far, stdout and then stderr.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Expect waits until the output has text, escapes aside.
func (p *Process) Expect(text string) {
	p.t.Helper()
	limit := time.Now().Add(patience)
	over := false
	for !strings.Contains(ansi.Strip(p.Output()), text) {
		if over || time.Now().After(limit) {
			p.t.Fatalf("%v never printed %q:\n%s", p.cmd.Args[1:], text, ansi.Strip(p.Output()))
		}
		select {
		case <-p.exited:
			over = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Type sends keys to a Terminal: "\r" is Enter, and "\x03" Ctrl-C.
func (p *Process) Type(keys string) {
	p.t.Helper()
	if _, err := p.terminal.WriteString(keys); err != nil {
		p.t.Fatal(err)
	}
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// Exited reports whether Wait would return at once.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns once the process has exited.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v did not exit:\n%s", p.cmd.Args[1:], p.Output())
	}
	return Result{p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

// output is a buffer that may be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
