package wire

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/packetflow/packetflow/jobs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// agent is a Host with only a greeting. Tests embed it and add what they call.
type agent struct{ jobs.Host }

func (agent) Hello(context.Context) (jobs.Hello, error) { return jobs.Hello{Store: "store"}, nil }

// fragile is a connection that breaks once so many bytes have crossed it.
type fragile struct {
	net.Conn
	left atomic.Int64
}

func (f *fragile) spend(n int, err error) (int, error) {
	if f.left.Add(-int64(n)) < 0 {
		_ = f.Close()
		return 0, io.EOF
	}
	return n, err
}

func (f *fragile) Read(p []byte) (int, error)  { return f.spend(f.Conn.Read(p)) }
func (f *fragile) Write(p []byte) (int, error) { return f.spend(f.Conn.Write(p)) }

// link is a client that connects again after each cut.
type link struct {
	jobs.Host
	mu      sync.Mutex
	session *Session
	stop    context.CancelFunc // ends the current server
	dials   int
}

// connect serves host. The nth connection breaks after budgets[n] bytes, not
// counting the greeting, and later ones last.
func connect(t *testing.T, host jobs.Host, budgets ...int64) *link {
	l := &link{}
	var servers sync.WaitGroup
	t.Cleanup(servers.Wait)
	l.Host = NewClient(func(ctx context.Context) (*Session, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.session != nil && !l.session.mux.IsClosed() {
			return l.session, nil
		}
		near, far := net.Pipe()
		serving, stop := context.WithCancel(t.Context())
		servers.Go(func() { _ = Serve(serving, far, host) })
		conn := &fragile{Conn: near}
		conn.left.Store(1 << 60)
		session, err := Open(ctx, conn)
		if l.dials < len(budgets) {
			conn.left.Store(budgets[l.dials])
		}
		l.session, l.stop = session, stop
		l.dials++
		return session, err
	})
	return l
}
