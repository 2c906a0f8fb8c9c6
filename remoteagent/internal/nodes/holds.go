package nodes

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"sync"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace"
)

// A worker takes each hold on a stream of its own. It sends the hold, the leader
// answers with a byte once it has it, and the worker closes the stream to let go.

// ask is a worker's workspace.Arbiter.
func (l *link) ask(ctx context.Context, hold workspace.Hold) (release func(), err error) {
	conn, err := l.mux.Open()
	if err != nil {
		return nil, errCut
	}
	release = sync.OnceFunc(func() { _ = stream{conn}.Close() })
	keep := context.AfterFunc(ctx, release)
	if err = json.NewEncoder(conn).Encode(hold); err == nil {
		_, err = io.ReadFull(conn, make([]byte, 1))
	}
	if !keep() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		release()
		return nil, errCut
	}
	return release, nil
}

// arbitrate grants a node's holds, until its link ends.
func (g *Group) arbitrate(n *node, l *link) {
	for {
		conn, err := l.mux.Accept()
		if err != nil {
			return
		}
		go g.grant(n, l, conn)
	}
}

func (g *Group) grant(n *node, l *link, conn net.Conn) {
	defer conn.Close()
	var hold workspace.Hold
	if json.NewDecoder(conn).Decode(&hold) != nil {
		return
	}
	wanted, letGo := context.WithCancel(g.life)
	go func() {
		defer letGo()
		_, _ = io.Copy(io.Discard, conn)
	}()
	release, err := g.Arbitrate(wanted, hold)
	if err != nil {
		return
	}
	defer release()
	_, _ = conn.Write([]byte{1})
	<-wanted.Done()
	if l.mux.IsClosed() { // the node has not let go, and may still be at work
		_ = await(g.life, n.gone)
	}
}
