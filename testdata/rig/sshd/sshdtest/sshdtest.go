// Package sshdtest ties a real SSH server to the life of a test.
package sshdtest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
)

// Start starts a server that ends with the test, and shows its log if the test
// fails. Where the server cannot run, the test is skipped, or fails under CI.
func Start(t testing.TB, opts sshd.Options) *sshd.Server {
	t.Helper()
	server, err := sshd.Start(opts)
	if errors.Is(err, sshd.ErrUnavailable) {
		rig.Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			lines := slices.Collect(strings.Lines(server.Log()))
			t.Logf("the end of the SSH server's log:\n%s", strings.Join(lines[max(len(lines)-20, 0):], ""))
		}
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}
