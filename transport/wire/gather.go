package wire

import (
	"io"
	"sync"
)

// maxGathered is how much may wait before a writer must. It is small, so that
// a cancel is never far behind bulk data.
const maxGathered = 64 << 10

// gatherer joins writes that come close together. yamux writes each header and
// each body by itself, and every write is a system call and an SSH packet.
// What is unwritten at Close is lost, as in any cut.
type gatherer struct {
	io.ReadWriteCloser

	mu      sync.Mutex
	room    sync.Cond
	waiting []byte
	sending bool
	err     error
}

func gather(conn io.ReadWriteCloser) *gatherer {
	g := &gatherer{ReadWriteCloser: conn}
	g.room.L = &g.mu
	return g
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.waiting) >= maxGathered && g.err == nil {
		g.room.Wait()
	}
	if g.err != nil {
		return 0, g.err
	}
	g.waiting = append(g.waiting, p...)
	if !g.sending {
		g.sending = true
		go g.send()
	}
	return len(p), nil
}

// send writes until nothing waits. After a failure it closes the connection,
// since no writer may be left to notice.
func (g *gatherer) send() {
	for data := g.take(nil); data != nil; {
		_, err := g.ReadWriteCloser.Write(data)
		if err != nil {
			_ = g.Close()
		}
		data = g.take(err)
	}
}

// take returns what is to be sent next, or nil if the sender is to end.
func (g *gatherer) take(err error) (data []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.room.Broadcast()
	g.err = err
	if err == nil {
		data = g.waiting
	}
	g.waiting = nil
	g.sending = data != nil
	return data
}
