package login_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/sftp"

	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/transport/internal/login"
)

// foreignKey authorizes a key that ssh can use and Go cannot, as with a FIDO
// key: its file is encrypted PKCS#8.
func (l *laptop) foreignKey(s *sshd.Server, passphrase string) string {
	l.authorize(s, l.keygen("foreign", passphrase, "-t", "ecdsa", "-m", "PKCS8"))
	return l.path("foreign")
}

func TestKeyThatOnlyOpenSSHReads(t *testing.T) {
	eachServer(t, sshd.Options{}, func(l *laptop, s *sshd.Server) {
		ep := endpoint(s)
		ep.Identity = l.foreignKey(s, "a 'secret' \\ $x")
		l.fails(ep, login.ErrNeedsPerson, "passphrase")
		l.answer("wrong", "a 'secret' \\ $x")
		conn := l.works(ep, "OpenSSH")
		l.asked(login.PromptChallenge, login.PromptChallenge)
		files := must(sftp.NewClient(conn.Client))
		defer files.Close()
		if conn.HostKey != s.HostKey || must(files.Getwd()) != s.Home {
			l.Errorf("reached the wrong host: %s", conn.HostKey)
		}
		if _, _, err := conn.SendRequest("keepalive@openssh.com", true, nil); err != nil {
			l.Errorf("keepalive: %v", err)
		}
	})
}

// onlyOpenSSH is a cipher and a MAC that the Go client lacks.
var onlyOpenSSH = []string{"Ciphers aes128-ctr", "MACs umac-128-etm@openssh.com"}

func TestOpenSSHKeepsThePin(t *testing.T) {
	l := newLaptop(t)
	s := l.server(onlyOpenSSH...)
	l.write(".ssh/config", "StrictHostKeyChecking no", "NoHostAuthenticationForLocalhost yes", "HashKnownHosts yes",
		"ControlPersist yes", "RemoteCommand false", "KnownHostsCommand /bin/echo * "+s.HostKey)
	ep := unpinned(s)
	ep.Fingerprint = fingerprint(l.keygen("wrong", ""))
	l.fails(ep, login.ErrUntrusted, s.Fingerprint+", not "+ep.Fingerprint)
	ep.Fingerprint = s.Fingerprint
	l.works(ep, "OpenSSH")

	ep = endpoint(s)
	ep.HostKey = secondHostKey(s)
	l.works(ep, "OpenSSH")
	ep.HostKey = l.keygen("other", "")
	l.fails(ep, login.ErrUntrusted, fingerprint(ep.HostKey), s.Fingerprint)
	if got := strings.Count(s.Log(), "Accepted publickey"); got != 2 {
		t.Errorf("%d logins, want 2", got)
	}
	l.fails(keyless(s), login.ErrNeedsPerson, "Permission denied")
}

func TestOpenSSHTrustsNoKeyByItself(t *testing.T) {
	l := newLaptop(t)
	s := l.server(onlyOpenSSH...)
	l.write(".ssh/config", "StrictHostKeyChecking no", "NoHostAuthenticationForLocalhost yes", "KnownHostsCommand /bin/true",
		"UserKnownHostsFile /dev/null")
	l.fails(unpinned(s), login.ErrUntrusted, "--fingerprint "+s.Fingerprint)
}

func TestOpenSSHNoticesACut(t *testing.T) {
	l := newLaptop(t)
	proxy, ep := faultyLink(t, l.server(onlyOpenSSH...), 0)
	conn := l.works(ep, "OpenSSH")
	proxy.Refuse()
	proxy.Cut()
	_ = conn.Wait()
	l.fails(ep, login.ErrNetwork, "ssh could not connect")
}

func TestUsersControlMaster(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	socket := l.path("master")
	config := l.write(".ssh/config", "ControlPath "+socket, "UserKnownHostsFile "+l.write("hosts", knownLine(s, s.HostKey)))
	l.background(socket, "ssh", "-F", config, "-MN", "-i", s.Identity, "-p", fmt.Sprint(s.Port), s.User+"@"+s.Host)

	l.works(endpoint(s), "key") // a connection of its own, where that asks nothing
	_ = l.works(keyless(s), "ControlMaster").Close()
	l.authorize(s, l.keygen(".ssh/id_ed25519", "not asked for"))
	l.works(keyless(s), "ControlMaster")

	ep := keyless(s)
	ep.HostKey = l.keygen("other", "")
	l.fails(ep, login.ErrUntrusted, "has changed")
}
