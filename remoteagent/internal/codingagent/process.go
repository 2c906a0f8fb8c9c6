package codingagent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
	"github.com/packetflow/packetflow/remoteagent/internal/tools"
)

const (
	maxMessage   = 64 << 20 // bytes in one line of an agent's output
	maxComplaint = 2 << 10  // bytes shown of an agent's own error
)

// runner runs a command to its end, as task.Task's Run does.
type runner func(context.Context, task.Command) (task.Exit, error)

// process is an agent that reads and writes one JSON message a line.
type process struct {
	name  string
	ctx   context.Context // ends with the process, for the reason that it gives
	lines *bufio.Scanner
	sends chan any
	stop  func()
}

// start runs a command. The context that it returns ends when the command
// does. The caller calls stop, which leaves no process behind.
func start(ctx context.Context, name string, run runner, command task.Command) (context.Context, *process) {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	var stderr tools.Output
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, &stderr

	ctx, cancel := context.WithCancelCause(ctx)
	p := &process{name: name, ctx: ctx, lines: bufio.NewScanner(output), sends: make(chan any, 64)}
	p.lines.Buffer(nil, maxMessage)
	var running sync.WaitGroup
	running.Go(func() {
		exit, err := run(ctx, command)
		if err == nil {
			how := cmp.Or(exit.Signal, fmt.Sprint("exit code ", exit.Code))
			err = fmt.Errorf("%s ended early (%s): %s", name, how, jobs.Clip(strings.TrimSpace(stderr.String()), maxComplaint))
		}
		cancel(err)
		// The input stays open until the process is gone: at its end Claude would fail the open calls, and ask its model again.
		input.Close()
		stdout.Close()
	})
	// Writes have their own goroutine, since an agent may not read while it writes.
	running.Go(func() {
		encoder := json.NewEncoder(input)
		for {
			select {
			case message := <-p.sends:
				_ = encoder.Encode(message) // a dead agent shows in receive
			case <-ctx.Done():
				return
			}
		}
	})
	p.stop = func() {
		cancel(nil)
		output.Close()
		running.Wait()
	}
	return ctx, p
}

func (p *process) send(message any) {
	select {
	case p.sends <- message:
	case <-p.ctx.Done():
	}
}

// receive decodes the next message. It skips lines that are no JSON object,
// which a wrapper script may print.
func (p *process) receive(message any) error {
	for p.lines.Scan() {
		if line := p.lines.Bytes(); len(line) > 0 && line[0] == '{' && json.Valid(line) {
			decode(line, message)
			return nil
		}
	}
	if err := p.lines.Err(); err != nil {
		return fmt.Errorf("reading from %s: %w", p.name, err)
	}
	return context.Cause(p.ctx)
}

// decode fills what fits. These protocols reuse a field's name with another
// type in kinds of message that we do not read, so a mismatch is no error.
func decode(data []byte, into any) { _ = json.Unmarshal(data, into) }
