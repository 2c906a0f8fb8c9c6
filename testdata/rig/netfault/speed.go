package netfault

import "time"

// Speed is how fast bytes cross a proxy.
type Speed struct {
	RTT time.Duration
	// BitsPerSecond limits each direction, for all connections together. Zero is no limit.
	// What exceeds it waits in order and is never dropped, as in a router with a deep buffer.
	BitsPerSecond int64
}

// SetSpeed changes the speed for the bytes that set out from now on, on every connection.
func (p *Proxy) SetSpeed(speed Speed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.speed = speed
}

// Speed returns the present speed.
func (p *Proxy) Speed() Speed {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.speed
}

// packetSize is the most bytes that cross as one. Under a limit it is small, so that they trickle.
func (s Speed) packetSize() int {
	if s.BitsPerSecond > 0 {
		return 4 << 10
	}
	return maxPacket
}

// arrival queues n bytes behind those that a direction has yet to send, and returns when they will have crossed.
func (p *Proxy) arrival(n int, up bool) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.speed.BitsPerSecond == 0 {
		return now.Add(p.speed.RTT / 2)
	}
	free := &p.downFree
	if up {
		free = &p.upFree
	}
	if free.Before(now) {
		*free = now
	}
	*free = free.Add(time.Duration(8*n) * time.Second / time.Duration(p.speed.BitsPerSecond))
	return free.Add(p.speed.RTT / 2)
}
