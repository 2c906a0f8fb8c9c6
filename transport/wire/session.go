// Package wire is the protocol between the controller and an agent: a
// jobs.Host served over yamux, with one stream for each call.
package wire

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/packetflow/packetflow/jobs"
)

// version rises only when an older peer could no longer be understood. Added
// methods and fields do not raise it.
const version = 1

type hello struct {
	Version int        `json:"version"`
	Agent   jobs.Hello `json:"agent,omitzero"`
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.MaxStreamWindowSize = 1 << 20
	config.AcceptBacklog = 1024
	// Whoever owns the connection watches it for silence. yamux's own timers
	// would mistake a slow link for a dead one.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 10 * time.Minute
	config.StreamOpenTimeout = 0
	return config
}

// Session is one connection to an agent.
type Session struct {
	mux   *yamux.Session
	agent jobs.Hello
}

// Open greets the agent on conn. Closing conn must unblock a read of it.
func Open(ctx context.Context, conn io.ReadWriteCloser) (*Session, error) {
	mux, err := yamux.Client(gather(conn), muxConfig())
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s := &Session{mux: mux}
	reply, err := decodeReply[hello](s.exchange(ctx, methodHello, hello{Version: version}, plainReply))
	if err == nil {
		err = checkVersion(reply)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	s.agent = reply.Agent
	return s, nil
}

func checkVersion(peer hello) error {
	if peer.Version != version {
		return jobs.Errorf(jobs.CodeUnreachable,
			"the two ends speak protocol versions %d and %d: install packetflow and its agents from one release", version, peer.Version)
	}
	return nil
}

// Done is closed when the connection has ended.
func (s *Session) Done() <-chan struct{} { return s.mux.CloseChan() }

// Ping makes one round trip to the agent, and returns how long it took.
func (s *Session) Ping() (time.Duration, error) { return s.mux.Ping() }

// Close ends the connection. Jobs go on.
func (s *Session) Close() error { return s.mux.Close() }

// Host is the agent over this connection alone: once that ends, calls fail
// with jobs.CodeUnreachable.
func (s *Session) Host() jobs.Host {
	return NewClient(func(context.Context) (*Session, error) {
		if s.mux.IsClosed() {
			return nil, jobs.Errorf(jobs.CodeUnreachable, "the connection to the agent has ended")
		}
		return s, nil
	})
}

// talker does what follows a request on its stream, and returns the JSON of the reply.
type talker func(io.ReadWriter) ([]byte, error)

// exchange sends one request on a new stream, and lets talk do the rest. A
// broken stream ends the whole session, so that the next try gets a new one.
func (s *Session) exchange(ctx context.Context, name method, params any, talk talker) (reply []byte, _ error) {
	stream, err := s.mux.OpenStream()
	if err != nil {
		_ = s.Close()
		return reply, errCut
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })()

	err = writeJSON(stream, frameRequest, request[any]{Method: name, Params: params})
	if err == nil {
		reply, err = talk(stream)
	}
	if errors.Is(err, errCut) {
		if ctx.Err() != nil {
			return reply, context.Cause(ctx)
		}
		_ = s.Close()
	}
	return reply, err
}

func plainReply(stream io.ReadWriter) ([]byte, error) { return readSeries(stream, nil) }
