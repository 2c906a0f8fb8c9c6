package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// process is the parent's handle on a child.
type process struct {
	cmd    *exec.Cmd
	kill   context.CancelFunc
	stdin  *json.Encoder
	stderr head
	frames chan frame // closed when the child has gone and been reaped
	cause  error      // why; read it only once frames is closed
}

func startProcess(ctx context.Context, argv []string) (*process, error) {
	if len(argv) == 0 {
		return nil, errors.New("no command is set")
	}
	ctx, kill := context.WithCancel(ctx)
	p := &process{cmd: exec.CommandContext(ctx, argv[0], argv[1:]...), kill: kill, frames: make(chan frame, 64)}
	if err := p.start(); err != nil {
		kill()
		return nil, err
	}
	return p, nil
}

func (p *process) start() error {
	p.cmd.Env = []string{}
	p.cmd.Stderr = &p.stderr
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	p.stdin = newEncoder(stdin)
	go func() {
		defer close(p.frames)
		readErr := readFrames(stdout, func(f frame) { p.frames <- f })
		if readErr != nil {
			p.kill()
		}
		_ = p.cmd.Wait() // ProcessState says more
		p.cause = errors.New(p.cmd.ProcessState.String())
		if readErr != nil {
			p.cause = fmt.Errorf("%w; %w", readErr, p.cause)
		}
	}()
	return nil
}

// send drops a write error: it means that the child has gone, which the end
// of frames reports with the cause. The child reads even while it spins.
func (p *process) send(f frame) { _ = p.stdin.Encode(f) }

// close kills the child and waits until it has gone.
func (p *process) close() {
	p.kill()
	for range p.frames {
	}
}

// died explains a child that ended without a last frame. The Go runtime cannot
// recover from running out of stack or memory, and says so only on stderr.
func (p *process) died() *Error {
	stderr := p.stderr.String()
	switch {
	case strings.Contains(stderr, "goroutine stack exceeds"):
		return failure(KindException, "%s", tooDeep)
	case strings.Contains(stderr, "out of memory"):
		return failure(KindMemory, "the script asked for more memory than this machine has")
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n"); first != "" {
		return failure(KindCrashed, "the script's process ended unexpectedly (%v): %s", p.cause, first)
	}
	return failure(KindCrashed, "the script's process ended unexpectedly (%v)", p.cause)
}

// head keeps the first maxText bytes written to it.
type head struct{ strings.Builder }

func (h *head) Write(b []byte) (int, error) {
	h.Builder.Write(b[:min(len(b), maxText-h.Len())])
	return len(b), nil
}
