package remoteagent

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/packetflow/packetflow/transport/daemon"
)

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
	defer conn.Close()
	if _, err := fmt.Println(marker); err != nil {
		return err
	}
	ended := make(chan struct{}, 2)
	splice := func(to io.Writer, from io.Reader) {
		// The wrappers keep io.Copy from the splice system call, which locks a
		// pipe against its reader while it waits.
		_, _ = io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
		ended <- struct{}{}
	}
	go splice(conn, os.Stdin)
	go splice(os.Stdout, conn)
	<-ended
	return nil
}
