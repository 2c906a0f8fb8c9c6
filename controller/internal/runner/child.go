package runner

import (
	"encoding/json"
	"io"
	"runtime/debug"
	"sync"
	"time"
)

// maxGoStack bounds recursion inside the engine, which maxCallDepth does not see.
const maxGoStack = 128 << 20

// Main is the child. It takes over the process (time zone, stack limit), and
// returns when stdin ends, as it does when the parent dies. The script may be
// running still, so the caller must then exit.
func Main(stdin io.Reader, stdout io.Writer) error {
	time.Local = time.UTC
	debug.SetMaxStack(maxGoStack)

	parent := &link{out: newEncoder(stdout), budgets: make(chan budget, 1)}
	parent.arrived = sync.NewCond(&parent.mu)
	e := newEngine(parent)
	parent.send(frame{Op: opReady})
	return readFrames(stdin, func(f frame) {
		switch f.Op {
		case opMeta, opCheck, opRun:
			go e.evaluate(f)
		case opReply:
			parent.push(f)
		case opBudget:
			parent.budgets <- f.Budget
		case opStop:
			e.vm.Interrupt(failure(KindCPU, "stopped"))
			close(parent.budgets) // no question is answered from now on
		}
	})
}

// link is the child's end of the pipes. Replies queue without bound, so that
// the reader is always free to notice the parent's death.
type link struct {
	writing sync.Mutex
	out     *json.Encoder

	mu      sync.Mutex
	arrived *sync.Cond
	replies []frame

	budgets chan budget
}

// send drops a write error: the parent has gone, so stdin is about to end.
func (l *link) send(f frame) {
	l.writing.Lock()
	defer l.writing.Unlock()
	_ = l.out.Encode(f)
}

func (l *link) push(reply frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replies = append(l.replies, reply)
	l.arrived.Signal()
}

func (l *link) nextReply() frame {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.replies) == 0 {
		l.arrived.Wait()
	}
	reply := l.replies[0]
	l.replies[0] = frame{}
	l.replies = l.replies[1:]
	return reply
}

func (l *link) budget() budget {
	l.send(frame{Op: opBudget})
	return <-l.budgets
}
