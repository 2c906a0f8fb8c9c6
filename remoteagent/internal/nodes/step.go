package nodes

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// joinTries is how often a step is started for a node that has never answered.
	joinTries = 3
	// joinTicks bounds one try. srun itself waits while Slurm is busy.
	joinTicks = 300
	// fenceTicks after the leader has hung up, a worker that missed it has ended by the silence, and its jobs with it.
	fenceTicks = silentTicks + 10
)

// keep brings a node in, watches it, and takes it out for good when it is lost.
func (g *Group) keep(n *node) {
	for try := 1; g.life.Err() == nil; try++ {
		joined, fault := g.attend(n)
		if g.life.Err() != nil {
			return
		}
		log.Printf("node %s: %v", n.name, fault)
		if !joined && try < joinTries {
			_ = g.pause(2*try, nil)
			continue
		}
		g.change(func() {
			n.state, n.fault = down, fault.Error()
			close(n.gone)
		})
		return
	}
}

// attend runs one step on a node, and returns once its agent cannot be running jobs.
func (g *Group) attend(n *node) (joined bool, fault error) {
	marker := rand.Text()
	s, err := startStep(g.allocation.Step(n.name, marker))
	if err != nil {
		return false, err
	}
	defer s.stop()
	defer context.AfterFunc(g.life, func() { _ = s.Close() })()
	impatience := time.AfterFunc(joinTicks*g.allocation.Tick, func() { _ = s.Close() })
	l, c, err := s.join(marker, terms{Env: slurmVariables(g.allocation.Env), Tick: g.allocation.Tick})
	if !impatience.Stop() || err != nil {
		_ = s.Close()
		_ = g.pause(doubtTicks, s.ended)
		return false, fmt.Errorf("its agent did not start: %s", s.lastWords())
	}
	go g.arbitrate(n, l)
	g.welcome(n, l, c)
	fault = g.watch(n, l)
	g.change(func() { n.state = doubtful })
	_ = l.mux.Close()

	// An srun that exits has seen its step end. One that was killed says nothing of it.
	if g.pause(fenceTicks, s.over) == nil && errors.Is(fault, errCut) {
		fault = fmt.Errorf("its agent ended: %s", s.lastWords())
	}
	return true, fault
}

// watch keeps a link talking, and jobs off the node while it is quiet.
func (g *Group) watch(n *node, l *link) error {
	was := up
	return l.watch(g.life, g.allocation.Tick, func(quiet int) {
		if quiet < doubtTicks { // more would only pile up behind those that are unanswered
			go func() { _, _ = l.mux.Ping() }()
		}
		now := up
		if quiet >= doubtTicks {
			now = doubtful
		}
		if now != was {
			was = now
			g.change(func() { n.state = now })
		}
	})
}

// pause waits for some ticks or until done is closed, and fails if the Group is closed.
func (g *Group) pause(ticks int, done <-chan struct{}) error {
	for range ticks {
		select {
		case <-time.After(g.allocation.Tick):
		case <-done:
			return nil
		case <-g.life.Done():
			return g.life.Err()
		}
	}
	return nil
}

// step is a running srun. Reading and writing it reach the agent on its node.
type step struct {
	*bufio.Reader
	io.Writer
	stdin, stdout io.Closer
	cmd           *exec.Cmd
	stderr        tail
	// ended is closed when srun has ended. over is closed too if it exited by itself, and so has seen its step end.
	ended, over chan struct{}
}

func startStep(cmd *exec.Cmd) (*step, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s := &step{Reader: bufio.NewReader(stdout), Writer: stdin, stdin: stdin, stdout: stdout, cmd: cmd}
	s.ended, s.over = make(chan struct{}), make(chan struct{})
	cmd.Stderr, cmd.WaitDelay = &s.stderr, time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(s.ended)
		if cmd.ProcessState.Exited() {
			close(s.over)
		}
	}()
	return s, nil
}

// join skips what a site's prolog has printed before the marker, and greets the worker.
func (s *step) join(marker string, t terms) (*link, capacity, error) {
	for line := ""; !strings.HasSuffix(line, marker+"\n"); {
		var err error
		if line, err = s.ReadString('\n'); err != nil {
			return nil, capacity{}, err
		}
	}
	l, err := newLink(s, yamux.Client)
	if err != nil {
		return nil, capacity{}, err
	}
	c, err := l.join(t)
	return l, c, err
}

// Close hangs up, at which the worker ends.
func (s *step) Close() error { return errors.Join(s.stdin.Close(), s.stdout.Close()) }

// stop has an srun that is still there kill its step.
func (s *step) stop() { _ = s.cmd.Process.Signal(syscall.SIGTERM) }

// lastWords is srun's or the worker's own account of the end.
func (s *step) lastWords() string {
	if !closed(s.ended) {
		return "srun gives no answer"
	}
	text := strings.TrimSpace(string(s.stderr))
	return cmp.Or(text[strings.LastIndexByte(text, '\n')+1:], s.cmd.ProcessState.String())
}

// tail keeps the last few hundred bytes that were written.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const limit = 400
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-limit, 0):]
	return len(p), nil
}
