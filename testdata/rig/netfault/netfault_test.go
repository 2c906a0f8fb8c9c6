package netfault_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/packetflow/packetflow/testdata/rig/netfault"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start puts a proxy before a server that echoes its input once that has ended.
func start(tb testing.TB, rtt time.Duration) *netfault.Proxy {
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		for {
			conn, err := server.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				data, _ := io.ReadAll(conn)
				_, _ = conn.Write(data)
			}()
		}
	}()
	p := must(netfault.Start(server.Addr().String(), rtt))
	tb.Cleanup(func() { _, _ = p.Close(), server.Close() })
	return p
}

func send(p *netfault.Proxy, data []byte) net.Conn {
	conn := must(net.Dial("tcp", p.Addr())).(*net.TCPConn)
	_, _ = conn.Write(data)
	_ = conn.CloseWrite()
	return conn
}

func receive(conn net.Conn) []byte {
	defer conn.Close()
	data, _ := io.ReadAll(conn)
	return data
}

func TestCarriesAndCounts(t *testing.T) {
	p := start(t, 10*time.Millisecond)
	data := bytes.Repeat([]byte("0123456789"), 300_000)
	if !bytes.Equal(receive(send(p, data)), data) {
		t.Error("the echo differs")
	}
	if got, want := p.Stats(), (netfault.Stats{Connections: 1, Up: 3_000_000, Down: 3_000_000}); got != want {
		t.Errorf("counted %+v, want %+v", got, want)
	}
}

// A busy machine only makes this slower, so it cannot fail the test.
func TestBandwidthIsSharedByAllConnections(t *testing.T) {
	p := start(t, 0)
	p.SetSpeed(netfault.Speed{BitsPerSecond: 8e6})
	data := bytes.Repeat([]byte("0123456789"), 5000)
	began := time.Now()
	for _, conn := range []net.Conn{send(p, data), send(p, data), send(p, data)} {
		if !bytes.Equal(receive(conn), data) {
			t.Error("the echo differs")
		}
	}
	// All three go up in 150 ms, and the last one's echo then takes 50 ms.
	if took := time.Since(began); took < 200*time.Millisecond {
		t.Errorf("the echoes took only %s", took)
	}
}

func TestCountsRoundTrips(t *testing.T) {
	p := start(t, time.Millisecond)
	for want := int64(1); want <= 3; want++ {
		receive(send(p, []byte("?")))
		if got := p.RoundTrips(); got != want {
			t.Errorf("counted %d round trips, want %d", got, want)
		}
	}
}

func TestCutAfterCutsOnce(t *testing.T) {
	p := start(t, 0)
	p.CutAfter(8)
	for _, want := range []string{"hel", "hello"} {
		if got := receive(send(p, []byte("hello"))); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBlackholeHoldsBytes(t *testing.T) {
	p := start(t, 0)
	p.Blackhole()
	conn := send(p, []byte("hello"))
	_ = conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the link was not silent: %v", err)
	}
	_ = conn.SetReadDeadline(time.Time{})
	p.Restore()
	if got := receive(conn); string(got) != "hello" {
		t.Errorf("got %q", got)
	}
}

func TestRefuse(t *testing.T) {
	p := start(t, 0)
	p.Refuse()
	if conn, err := net.Dial("tcp", p.Addr()); err == nil {
		receive(conn)
	}
	p.Restore()
	if got := receive(send(p, []byte("hello"))); string(got) != "hello" || p.Stats().Connections != 1 {
		t.Errorf("got %q, %+v", got, p.Stats())
	}
}

// A connection and one exchange should take two round trips, however large.
func BenchmarkExchange(b *testing.B) {
	p, data := start(b, 50*time.Millisecond), make([]byte, 1<<20)
	for b.Loop() {
		receive(send(p, data))
	}
}
