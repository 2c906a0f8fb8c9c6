package wire

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const (
	methodInstallDeputy method = "install-deputy"
	methodDialDeputy    method = "dial-deputy"
)

var _ jobs.Deputies = (*client)(nil)

func (c *client) InstallDeputy(ctx context.Context, sha256 string, gzipped io.Reader) error {
	_, err := c.once(ctx, methodInstallDeputy, sha256, uploadFrom(gzipped))
	return err
}

// DialDeputy does not wait for the agent's answer, so that what is written to the
// connection travels right behind the request.
func (c *client) DialDeputy(ctx context.Context, deputy jobs.Deputy) (conn net.Conn, err error) {
	err = c.persist(ctx, func(s *Session) error {
		stream, err := s.mux.OpenStream()
		if err == nil {
			err = writeJSON(stream, frameRequest, request[jobs.Deputy]{Method: methodDialDeputy, Params: deputy})
		}
		if err != nil {
			_ = s.Close()
			return errCut
		}
		conn = &tunnel{Conn: stream, opened: sync.OnceValue(func() error {
			_, err := plainReply(stream)
			return err
		})}
		return nil
	})
	return conn, err
}

// tunnel is a stream that the agent has joined to a deputy's socket.
type tunnel struct {
	net.Conn
	opened func() error
}

func (t *tunnel) Read(p []byte) (int, error) {
	if err := t.opened(); err != nil {
		return 0, err
	}
	return t.Conn.Read(p)
}

// Close also ends a read that is under way, which closing a stream does not.
func (t *tunnel) Close() error {
	_ = t.SetDeadline(time.Now())
	return t.Conn.Close()
}

func dispatchDeputies(in *incoming, name method, host jobs.Host) error {
	deputies, ok := host.(jobs.Deputies)
	switch {
	case !ok:
		return jobs.Errorf(jobs.CodeInvalid, "this agent has no way to a deputy")
	case name == methodInstallDeputy:
		return serveUpload(in, func(ctx context.Context, sha256 string, gzipped io.Reader) (nothing, error) {
			return nothing{}, deputies.InstallDeputy(ctx, sha256, gzipped)
		})
	}
	deputy, err := decode[jobs.Deputy](in.params)
	if err != nil {
		return err
	}
	conn, err := deputies.DialDeputy(in.ctx, deputy)
	if err != nil {
		_ = writeJSON(in.stream, frameError, jobs.AsError(err))
		in.awaitHangUp() // the client may be waiting for room to write
		return nil
	}
	defer conn.Close()
	if err := writeJSON(in.stream, frameDone, nothing{}); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, in.stream)
		_ = conn.Close()
		in.awaitHangUp()
	}()
	_, _ = io.Copy(in.stream, conn)
	// Closing a stream ends only this direction, and the call lasts until the client has let go.
	_ = in.stream.Close()
	<-in.ctx.Done()
	return nil
}
