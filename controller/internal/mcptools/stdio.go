package mcptools

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// exitWait is how long an error waits for a program's exit status and its last words.
const exitWait = 3 * time.Second

// program is a server that speaks on its standard streams. It runs under a keeper, which
// ends its whole tree once the lifeline closes, as that also does if this process is killed.
type program struct {
	target
	stdin, lifeline io.WriteCloser
	messages        *io.PipeReader
	stderr          tail
	// exited is closed when the tree has gone, and status then says how the server ended.
	exited chan struct{}
	status *os.ProcessState
}

func startProgram(t target) (*program, error) {
	if len(t.keeper) == 0 {
		return nil, errors.New("this controller starts no programs")
	}
	home := t.env.Get("HOME")
	args := slices.Concat(t.keeper, t.Command)
	for i, arg := range args {
		if rest, inHome := strings.CutPrefix(arg, "~/"); inHome {
			args[i] = filepath.Join(home, rest)
		}
	}
	p := &program{target: t, exited: make(chan struct{})}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = home
	cmd.Env = append([]string{}, t.Environment(t.env)...) // never nil, which would pass this process's own on
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}  // a signal to this process's group must spare the keeper
	stdout, printed := io.Pipe()
	cmd.Stdout, cmd.Stderr = printed, &p.stderr
	cmd.WaitDelay = time.Second
	if err := p.start(cmd); err != nil {
		return nil, err
	}
	messages, sifted := io.Pipe()
	p.messages = messages
	go func() {
		sifted.CloseWithError(p.sift(stdout, sifted))
		_, _ = io.Copy(io.Discard, stdout) // or else Wait would not return
	}()
	go func() {
		_ = cmd.Wait() // ProcessState says more
		p.status = cmd.ProcessState
		_ = printed.Close()
		close(p.exited)
	}()
	return p, nil
}

func (p *program) start(cmd *exec.Cmd) error {
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer watched.Close()
	cmd.ExtraFiles = []*os.File{watched}
	p.lifeline = lifeline
	p.stdin, err = cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = lifeline.Close()
	}
	return err
}

var errTooLarge = fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)

// sift passes the protocol's messages on. Many servers also log to stdout, and such lines count as stderr.
func (p *program) sift(stdout io.Reader, messages io.Writer) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		text := bytes.TrimSpace(lines.Bytes())
		var to io.Writer = &p.stderr
		if isMessage(text) {
			to = messages
		}
		if _, err := fmt.Fprintf(to, "%s\n", text); err != nil {
			return err
		}
	}
	if lines.Err() != nil {
		return errTooLarge // a pipe has no other fault
	}
	return nil
}

// isMessage tells a message from a log line, which may be JSON too, and may quote one.
func isMessage(line []byte) bool {
	var message struct{ JSONRPC string }
	return json.Unmarshal(line, &message) == nil && message.JSONRPC != ""
}

func (p *program) transport() mcp.Transport {
	return &mcp.IOTransport{Reader: p.messages, Writer: p.stdin, MaxLineLength: -1} // sift bounds it
}

func (p *program) explain(err error) string {
	why := err.Error()
	if hungUp(err) {
		select {
		case <-p.exited:
			why = "it ended with " + p.status.String()
		case <-time.After(exitWait):
		}
	}
	if said := p.stderr.end(p.redact); said != "" {
		why += "; the end of its stderr:\n" + said
	}
	return why
}

func hungUp(err error) bool {
	closed := []error{io.EOF, io.ErrUnexpectedEOF, syscall.EPIPE, os.ErrClosed, mcp.ErrConnectionClosed}
	return slices.ContainsFunc(closed, func(kind error) bool { return errors.Is(err, kind) })
}

func (p *program) cut() {
	for _, pipe := range []io.Closer{p.stdin, p.lifeline, p.messages} {
		_ = pipe.Close()
	}
	<-p.exited
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

// tailSize is well over what is shown. A token that the cut splits can no longer be masked, and so must lie before that.
const tailSize = 8 * maxDetail

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-tailSize, 0):]
	return len(data), nil
}

func (t *tail) end(redact func(string) string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := redact(string(t.text))
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-maxDetail, 0):], ""))
}
