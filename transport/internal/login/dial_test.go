package login_test

import (
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/sshd"
)

func TestKeyFileAndPin(t *testing.T) {
	eachServer(t, sshd.Options{}, func(l *laptop, s *sshd.Server) {
		conn := l.works(endpoint(s), "key "+s.Identity)
		if conn.HostKey != s.HostKey || conn.Fingerprint != s.Fingerprint || conn.Address != s.User+"@"+s.Addr() {
			l.Errorf("got %s %s at %s", conn.HostKey, conn.Fingerprint, conn.Address)
		}
		l.auth.Env = nil // no ssh program, and no home
		l.works(endpoint(s), "key "+s.Identity)
		if got := s.Connections(); got != 2 {
			l.Errorf("two logins took %d connections", got)
		}
	})
}
