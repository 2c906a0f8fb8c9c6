package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const (
	// maxRunning caps a job's background processes at one time.
	maxRunning = 8
	// maxWatchedLine is how much of an unfinished line a wait matches its pattern with.
	maxWatchedLine = 4 << 10
)

// background is a job's background processes. The id of each is its place here, from 1.
type background struct {
	mu  sync.Mutex
	all []*process
}

// process is one command that runs in the background. Its output is written to it.
type process struct {
	id      int
	stop    context.CancelFunc
	command task.Command
	// done is closed when no descendant is left, and end is then how it ended.
	done chan struct{}
	end  ending

	mu     sync.Mutex
	unread *Output
	tail   []byte // the end of all its output, for the job's result
	watch  *watch
}

// watch is a wait for output that matches a pattern.
type watch struct {
	pattern *regexp.Regexp
	line    []byte // the last line so far, if that is unfinished
	matched chan struct{}
}

// feed reports whether the pattern matches, now that more output has come.
func (w *watch) feed(more []byte) bool {
	text := append(w.line, more...)
	if w.pattern.Match(text) {
		close(w.matched)
		return true
	}
	start := max(bytes.LastIndexByte(text, '\n')+1, len(text)-maxWatchedLine)
	w.line = slices.Clone(text[start:])
	return false
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail, data[max(len(data)-maxTail, 0):]...)
	p.tail = p.tail[max(len(p.tail)-maxTail, 0):]
	if p.watch != nil && p.watch.feed(data) {
		p.watch = nil
	}
	return p.unread.Write(data)
}

// expect returns a channel that is closed once the unread output matches pattern.
// With no pattern it is never closed. Each call replaces the one before.
func (p *process) expect(pattern *regexp.Regexp) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watch = nil
	if pattern == nil {
		return nil
	}
	w := &watch{pattern: pattern, matched: make(chan struct{})}
	if !w.feed([]byte(p.unread.String())) {
		p.watch = w
	}
	return w.matched
}

// take returns the output that has come since the last take.
func (p *process) take() *Output {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.unread
	p.unread = new(Output)
	return taken
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (b *background) running() []*process {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.runningLocked()
}

func (b *background) runningLocked() []*process {
	return slices.DeleteFunc(slices.Clone(b.all), (*process).ended)
}

// add gives p its id, if there is room for it.
func (b *background) add(p *process) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if running := b.runningLocked(); len(running) >= maxRunning {
		return fmt.Errorf("%d background processes are the most that may run; end one with %s first.%s",
			maxRunning, toolStop, listed(running))
	}
	b.all = append(b.all, p)
	p.id = len(b.all)
	return nil
}

func (b *background) find(id int) (*process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if id < 1 || id > len(b.all) {
		return nil, fmt.Errorf("there is no process %d; any from before your last answer or an interruption has ended.%s",
			id, listed(b.runningLocked()))
	}
	return b.all[id-1], nil
}

func listed(running []*process) string {
	if len(running) == 0 {
		return " None is running."
	}
	list := " These are running:"
	for _, p := range running {
		line, _, _ := strings.Cut(strings.TrimSpace(p.command.Detail), "\n")
		list += fmt.Sprintf("\n%d\t%.100s", p.id, line)
	}
	return list
}

// stopAll returns when every process has ended.
func (b *background) stopAll() {
	running := b.running()
	for _, p := range running {
		p.stop()
	}
	for _, p := range running {
		<-p.done
	}
}

// start runs a command that outlasts this call, and returns once it is permitted.
func (s *Set) start(ctx context.Context, command task.Command) (string, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &process{stop: stop, command: command, done: make(chan struct{}), unread: new(Output)}
	if err := s.background.add(p); err != nil {
		stop()
		return "", err
	}
	// Its input stays open, since many a dev server exits when that ends.
	input, hangUp := io.Pipe()
	permitted := make(chan struct{})
	command.Stdin, command.Stdout, command.Stderr = input, p, p
	command.Permitted = func() { close(permitted) }
	go func() {
		defer close(p.done)
		defer stop()
		defer hangUp.Close()
		p.end = s.execute(life, command)
		if p.end.ran() {
			s.Commands.Add(p.end.record(command, printed.Fold(string(p.tail))))
		}
	}()
	select {
	case <-permitted:
	case <-p.done:
		if !p.end.ran() {
			return "", p.end.err
		}
	case <-ctx.Done():
		stop()
		<-p.done
		return "", errors.New("[the job was stopped]")
	}
	return fmt.Sprintf("[started in the background as process %d]", p.id), nil
}

// sleeps finds a command that waits on purpose.
var sleeps = lazy.Regexp(`\bsleep +[\d$]`)

// Polls reports whether a call that gave this result was waiting for something,
// so that to repeat it is no sign of a loop.
func Polls(call jobs.ToolCall, result jobs.Message) bool {
	switch call.Name {
	case toolOutput, toolWait:
		return strings.HasSuffix(result.Text, stillRunning)
	case jobs.ToolShell:
		return sleeps().MatchString(strings.ReplaceAll(call.Arguments, `\n`, " "))
	}
	return false
}
