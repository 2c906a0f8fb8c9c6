package daemon

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Serve calls handle on a new goroutine for each client, in place of Accept.
// It stops when ctx ends, when the state folder is deleted, or once there has
// been no client for the idle time and busy has stayed false.
//
// It then closes every connection, and returns when the handlers have. The
// address stays held until Close, so the next daemon waits for the clean-up.
func (l *Listener) Serve(ctx context.Context, idle time.Duration, busy func() bool, handle func(net.Conn)) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	serving, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	defer l.stopAccepting()

	var clients atomic.Int64
	lastUsed := time.Now()
	tick := time.NewTicker(max(min(idle/10, time.Second), time.Millisecond))
	defer tick.Stop()
	for {
		select {
		case conn := <-l.clients:
			if !admit(conn) {
				continue
			}
			lastUsed = time.Now()
			clients.Add(1)
			handlers.Go(func() {
				defer clients.Add(-1)
				defer conn.Close()
				defer context.AfterFunc(serving, func() { _ = conn.Close() })()
				handle(conn)
			})
		case <-tick.C:
			if clients.Load() > 0 || busy() {
				lastUsed = time.Now()
			} else if time.Since(lastUsed) >= idle {
				return
			}
		case <-ctx.Done():
			return
		case <-l.gone:
			return
		case <-l.stopped.Done():
			return
		}
	}
}
