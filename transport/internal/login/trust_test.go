package login_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/transport/internal/login"
)

func fingerprint(line string) string {
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(line))
	return ssh.FingerprintSHA256(key)
}

func unpinned(s *sshd.Server) login.Endpoint {
	ep := endpoint(s)
	ep.HostKey = ""
	return ep
}

func secondHostKey(s *sshd.Server) string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(s.Dir, "host_ecdsa.pub")))))
}

func TestChangedHostKey(t *testing.T) {
	eachServer(t, sshd.Options{}, func(l *laptop, s *sshd.Server) {
		l.write(".ssh/known_hosts", knownLine(s, s.HostKey)) // the pin wins
		l.answer("yes")
		ep := endpoint(s)
		for _, ep.HostKey = range []string{l.keygen("same", ""), l.keygen("other", "", "-t", "ecdsa", "-b", "384")} {
			l.fails(ep, login.ErrUntrusted, fingerprint(ep.HostKey), s.Fingerprint,
				"packetflow computers edit box --fingerprint "+s.Fingerprint)
		}
		ep.HostKey = "ssh-ed25519 AAAA"
		l.fails(ep, login.ErrUntrusted, "damaged")
		l.asked()
	})
}

func TestFirstTrust(t *testing.T) {
	eachServer(t, sshd.Options{}, func(l *laptop, s *sshd.Server) {
		ep := unpinned(s)
		l.fails(ep, login.ErrUntrusted, "--fingerprint "+s.Fingerprint)
		l.answer("no", "Yes ")
		l.fails(ep, login.ErrUntrusted)
		if conn := l.works(ep, "key"); conn.HostKey != s.HostKey || !strings.Contains(l.prompts[1].Text, s.Fingerprint) {
			l.Errorf("pinned %s after %+v", conn.HostKey, l.prompts)
		}
		l.asked(login.PromptHostKey, login.PromptHostKey)

		ep.Fingerprint = s.Fingerprint
		l.works(ep, "key")
		l.write(".ssh/known_hosts", knownLine(s, s.HostKey)) // the fingerprint wins
		ep.Fingerprint = fingerprint(l.keygen("other", ""))
		l.fails(ep, login.ErrUntrusted, s.Fingerprint, ep.Fingerprint)
		l.asked()
	})
}

func TestHostWithSeveralKeys(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	second := secondHostKey(s)
	byPin, byFingerprint := endpoint(s), unpinned(s)
	byPin.HostKey, byFingerprint.Fingerprint = second, fingerprint(second)
	l.write(".ssh/known_hosts", knownLine(s, second))
	for _, ep := range []login.Endpoint{byPin, byFingerprint, unpinned(s)} {
		if got := l.works(ep, "key").HostKey; got != second {
			t.Errorf("%+v saw %s", ep, got)
		}
	}
}

func TestKnownHosts(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	const file = ".ssh/known_hosts"
	l.write(file, knownLine(s, s.HostKey))
	l.run("ssh-keygen", "-H", "-f", l.path(file))
	l.write(file, "# a comment\r", "a damaged line", strings.TrimSpace(l.read(file))+"\r")
	l.works(unpinned(s), "key")

	l.write(file, s.Host+" "+s.HostKey) // without the port
	l.works(unpinned(s), "key")

	other := l.keygen("other", "")
	l.write(file, s.Host+" "+s.HostKey, knownLine(s, other))
	l.fails(unpinned(s), login.ErrUntrusted, "known_hosts:2", fingerprint(other), s.Fingerprint)

	l.write(file, knownLine(s, s.HostKey), "@revoked * "+s.HostKey)
	l.fails(unpinned(s), login.ErrUntrusted, "revoked")
	l.fails(endpoint(s), login.ErrUntrusted, "revoked")

	hosts := l.write("my hosts", "nickname "+s.HostKey)
	l.write(".ssh/config", alias("box", s, "HostKeyAlias nickname", `UserKnownHostsFile ~/.ssh/missing "`+hosts+`"`))
	l.works(login.Endpoint{Host: "box"}, "key")
}

func TestHostCertificate(t *testing.T) {
	l := newLaptop(t)
	authority, hostKey := l.keygen("ca", ""), l.keygen("host", "")
	l.run("ssh-keygen", "-s", "ca", "-h", "-I", "box", "-n", "127.0.0.1", "host.pub")
	s := l.server("HostKey "+l.path("host"), "HostCertificate "+l.path("host-cert.pub"))

	l.write(".ssh/known_hosts", "@cert-authority * "+authority)
	ep := unpinned(s)
	ep.HostKey = l.works(ep, "key").HostKey
	if ep.HostKey != hostKey {
		t.Errorf("pinned %s, want the key in the certificate", ep.HostKey)
	}
	l.works(ep, "key")

	l.write(".ssh/config", alias("box", s, "HostKeyAlias not-a-principal"))
	l.fails(login.Endpoint{Host: "box"}, login.ErrUntrusted, "not known")
	l.write(".ssh/known_hosts", "@cert-authority * "+authority, "@revoked * "+authority)
	l.fails(unpinned(s), login.ErrUntrusted, "revoked")
}
