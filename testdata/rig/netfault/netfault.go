// Package netfault is a TCP proxy on loopback that delays, slows, counts and breaks
// what passes through it.
package netfault

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy forwards connections to one target.
type Proxy struct {
	Port int

	target   string
	listener net.Listener
	workers  sync.WaitGroup

	mu       sync.Mutex
	links    map[*link]struct{}
	open     chan struct{} // closed while bytes may pass
	refusing bool
	closed   bool
	budget   int64 // bytes until the next cut; negative for none
	stats    Stats
	speed    Speed
	// upFree and downFree are when each direction will have sent all that it was given.
	upFree, downFree time.Time
	// asked and answered are the highest rounds that have reached the target,
	// and come back from it.
	asked, answered atomic.Int64
}

// Stats counts what has passed since Start.
type Stats struct {
	Connections int
	Up, Down    int64 // bytes to and from the target
}

// Start listens on a free port. Each byte takes half of rtt to cross, however
// many are in flight, and a new connection first waits one rtt, as TCP's own
// handshake would make it. SetSpeed can limit the bandwidth too.
func Start(target string, rtt time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		Port: listener.Addr().(*net.TCPAddr).Port, target: target, speed: Speed{RTT: rtt}, listener: listener,
		links: map[*link]struct{}{}, open: make(chan struct{}), budget: -1,
	}
	close(p.open)
	p.workers.Go(p.accept)
	return p, nil
}

// Addr is the proxy's host:port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Stats returns the counters.
func (p *Proxy) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}

// RoundTrips is the length of the longest chain so far in which bytes went to
// the target, others came back after that, and so on. Traffic that overlaps
// counts once. It cannot see what caused what, so it is an upper bound on the
// round trips that were waited for. TCP's handshake is not counted.
func (p *Proxy) RoundTrips() int64 { return p.answered.Load() }

// round is the round that bytes belong to if they set out now.
func (p *Proxy) round(up bool) int64 {
	if up {
		return p.answered.Load() + 1
	}
	return p.asked.Load()
}

// noteRound notes that bytes of a round have crossed.
func (p *Proxy) noteRound(round int64, highest *atomic.Int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	highest.Store(max(highest.Load(), round))
}

// Cut closes every connection at both ends, and drops the bytes in flight.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.cut()
	}
}

// CutAfter cuts once, after exactly n more bytes, both ways counted together.
func (p *Proxy) CutAfter(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget = n
}

// Blackhole makes all connections, old and new, silent until Restore. Neither
// end learns that the other has closed.
func (p *Proxy) Blackhole() {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.open:
		p.open = make(chan struct{})
	default:
	}
}

// Refuse resets each new connection until Restore.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = true
}

// Restore ends Blackhole, Refuse and a pending CutAfter. Bytes that were held
// up arrive, as TCP would send them again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing, p.budget = false, -1
	select {
	case <-p.open:
	default:
		close(p.open)
	}
}

// Close cuts everything and waits for the proxy's goroutines.
func (p *Proxy) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	err := p.listener.Close()
	p.Cut()
	p.workers.Wait()
	return err
}

func (p *Proxy) accept() {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			return
		}
		client := conn.(*net.TCPConn)
		p.mu.Lock()
		if p.refusing || p.closed {
			_ = client.SetLinger(0)
			_ = client.Close()
		} else {
			l := newLink(p)
			p.links[l] = struct{}{}
			p.stats.Connections++
			p.workers.Go(func() {
				l.serve(client)
				p.mu.Lock()
				defer p.mu.Unlock()
				delete(p.links, l)
			})
		}
		p.mu.Unlock()
	}
}

// admit counts up to n bytes, and says how many may pass and whether a cut follows.
func (p *Proxy) admit(n int64, counter *int64) (allowed int64, cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.budget >= 0 {
		n = min(n, p.budget)
		if p.budget -= n; p.budget == 0 {
			p.budget, cut = -1, true
		}
	}
	*counter += n
	return n, cut
}
