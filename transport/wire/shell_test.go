package wire

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// idleShell is a host whose shell takes all input, and ends only with its context.
type idleShell struct {
	jobs.Host
	ended chan struct{}
}

func (idleShell) Hello(context.Context) (jobs.Hello, error) { return jobs.Hello{}, nil }

func (h idleShell) Shell(
	ctx context.Context, _ jobs.Shell, input <-chan jobs.ShellInput, _ func(jobs.ShellOutput) error,
) (jobs.ShellExit, error) {
	defer close(h.ended)
	for {
		select {
		case <-input:
		case <-ctx.Done():
			return jobs.ShellExit{}, ctx.Err()
		}
	}
}

func TestAShellEndsWhenItsUserFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := idleShell{ended: make(chan struct{})}
		near, far := net.Pipe()
		go func() { _ = Serve(t.Context(), far, host) }()
		session, err := Open(t.Context(), near)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		input := make(chan jobs.ShellInput)
		go func() {
			for range 100 {
				time.Sleep(jobs.ShellPulse)
				input <- jobs.ShellInput{}
			}
		}()
		began := time.Now()
		_, err = session.Host().(jobs.Sheller).Shell(t.Context(), jobs.Shell{}, input, nil)
		<-host.ended
		if took := time.Since(began); jobs.CodeOf(err) != jobs.CodeUnreachable || took != 100*jobs.ShellPulse+jobs.ShellSilence {
			t.Errorf("it ended after %s with %v", took, err)
		}
	})
}
