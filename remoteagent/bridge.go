package remoteagent

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/packetflow/packetflow/transport/daemon"
)

// silenceTime is several of a client's heartbeats. sshd may take hours to miss
// a sleeping laptop, and until then the daemon would not count as idle.
const silenceTime = 3 * time.Minute

// bridge joins stdio to the daemon until either ends. The marker tells the
// client where the chatter of the user's rc files stops.
func bridge(self []string, stateDir, build, marker string) error {
	address, err := addressOf(stateDir, build)
	if err != nil {
		return err
	}
	argv := slices.Concat(self, []string{"serve", "--state-dir", address.Dir, "--build", build})
	conn, err := daemon.Start(context.Background(), address, argv, os.Environ())
	if err != nil {
		return err
	}
	return splice(conn, marker)
}

// splice prints the marker, and then copies both ways between stdio and conn.
func splice(conn net.Conn, marker string) error {
	defer conn.Close()
	if _, err := fmt.Println(marker); err != nil {
		return err
	}
	ended := make(chan struct{}, 2)
	pass := func(to io.Writer, from io.Reader) {
		// The wrappers keep io.Copy from the splice system call, which locks a
		// pipe against its reader while it waits.
		_, _ = io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
		ended <- struct{}{}
	}
	silence := time.NewTimer(silenceTime)
	go pass(conn, io.TeeReader(os.Stdin, rewinder{silence}))
	go pass(os.Stdout, conn)
	select {
	case <-ended:
	case <-silence.C:
	}
	return nil
}

// rewinder restarts its timer at each write.
type rewinder struct{ timer *time.Timer }

func (r rewinder) Write(p []byte) (int, error) {
	r.timer.Reset(silenceTime)
	return len(p), nil
}

// stdio is this process's input and output as one connection.
type stdio struct {
	io.ReadCloser
	io.Writer
}
