package netfault

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// link is one proxied connection.
type link struct {
	proxy *Proxy
	ctx   context.Context
	cut   context.CancelFunc
}

const maxPacket = 64 << 10

// packet is one read on its way across. No data means the end of the stream.
type packet struct {
	data  []byte
	due   time.Time
	round int64
}

func newLink(p *Proxy) *link {
	ctx, cut := context.WithCancel(context.Background())
	return &link{proxy: p, ctx: ctx, cut: cut}
}

func (l *link) serve(client *net.TCPConn) {
	defer l.cut()
	context.AfterFunc(l.ctx, func() { _ = client.Close() })
	// A server accepts when the handshake's third packet reaches it, and the
	// client's first bytes arrive right behind that.
	accepted := time.Now().Add(l.proxy.Speed().RTT * 3 / 2)
	if !l.wait(accepted) {
		return
	}
	conn, err := new(net.Dialer).DialContext(l.ctx, "tcp", l.proxy.target)
	if err != nil {
		return
	}
	server := conn.(*net.TCPConn)
	context.AfterFunc(l.ctx, func() { _ = server.Close() })

	// Room for 64 MB in flight, or 4 MB under a limit on bandwidth. An SSH channel has at most 2 MB.
	up, down := make(chan packet, 1024), make(chan packet, 1024)
	var pumps sync.WaitGroup
	pumps.Go(func() { l.read(client, up, true) })
	pumps.Go(func() { l.read(server, down, false) })
	pumps.Go(func() { l.write(server, up, &l.proxy.stats.Up, &l.proxy.asked) })
	pumps.Go(func() { l.write(client, down, &l.proxy.stats.Down, &l.proxy.answered) })
	pumps.Wait()
}

// read queues what arrives. On the way up, bytes that are there already have
// waited out their delay during the handshake.
func (l *link) read(from *net.TCPConn, queue chan<- packet, up bool) {
	buffer := make([]byte, maxPacket)
	start, early := time.Now(), up
	for {
		n, _ := from.Read(buffer[:l.proxy.Speed().packetSize()])
		due := l.proxy.arrival(n, up)
		if early && time.Since(start) < time.Millisecond {
			due = start
		}
		early = false
		select {
		case queue <- packet{bytes.Clone(buffer[:n]), due, l.proxy.round(up)}:
		case <-l.ctx.Done():
			return
		}
		if n == 0 {
			return
		}
	}
}

func (l *link) write(to *net.TCPConn, queue <-chan packet, counter *int64, rounds *atomic.Int64) {
	for {
		var next packet
		select {
		case next = <-queue:
		case <-l.ctx.Done():
			return
		}
		if !l.wait(next.due) {
			return
		}
		if len(next.data) == 0 {
			_ = to.CloseWrite()
			return
		}
		n, cut := l.proxy.admit(int64(len(next.data)), counter)
		l.proxy.noteRound(next.round, rounds)
		_, err := to.Write(next.data[:n])
		if cut {
			l.proxy.Cut()
		}
		if cut || err != nil {
			l.cut()
			return
		}
	}
}

// wait waits until due and for any black hole to end. It is false after a cut.
func (l *link) wait(due time.Time) bool {
	select {
	case <-time.After(time.Until(due)):
	case <-l.ctx.Done():
	}
	l.proxy.mu.Lock()
	open := l.proxy.open
	l.proxy.mu.Unlock()
	select {
	case <-open:
	case <-l.ctx.Done():
	}
	return l.ctx.Err() == nil
}
