package login_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/sshd/sshdtest"
	"github.com/packetflow/packetflow/transport/internal/login"
)

// agent starts a real ssh-agent that holds n new keys, and returns their public halves.
func (l *laptop) agent(n int) (keys []string) {
	socket := l.path("agent")
	l.background(socket, "ssh-agent", "-D", "-a", socket)
	l.auth.Env = append(l.auth.Env, "SSH_AUTH_SOCK="+socket)
	var files []string
	for i := range n {
		name := fmt.Sprint("key", i)
		must(sshd.NewKey(l.path(name)))
		files, keys = append(files, l.path(name)), append(keys, l.read(name+".pub"))
	}
	l.run("ssh-add", files...)
	l.run("rm", files...)
	return keys
}

func TestManyAgentKeys(t *testing.T) {
	eachServer(t, sshd.Options{}, func(l *laptop, s *sshd.Server) {
		keys := l.agent(14)
		l.works(endpoint(s), "key "+s.Identity)
		if s.Connections() != 1 || strings.Contains(s.Log(), "Failed publickey") {
			l.Error("the named key was not offered first")
		}
		l.fails(keyless(s), login.ErrNeedsPerson, "tried 14 keys")
		l.authorize(s, keys[13])
		l.works(keyless(s), "ssh-agent key "+fingerprint(keys[13]))
		before := s.Connections()
		l.works(keyless(s), "ssh-agent")
		if s.Connections() != before+1 {
			l.Error("the key that worked was not offered first")
		}
	})
}

func TestIdentityAgentAndIdentitiesOnly(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	l.authorize(s, l.agent(2)[1])
	config := func(name string, lines ...string) login.Endpoint {
		ep := keyless(s)
		ep.SSHConfig = l.write(name, lines...)
		return ep
	}
	l.fails(config("none", "IdentityAgent none"), login.ErrNeedsPerson, "no usable key")
	l.fails(config("only", "IdentitiesOnly yes", "IdentityFile ~/key0.pub"), login.ErrNeedsPerson, "refused")
	l.works(config("public", "IdentitiesOnly yes", "IdentityFile ~/key1.pub"), "ssh-agent")

	l.auth.Env = append(l.auth.Env, "SSH_AUTH_SOCK="+l.path("gone"), "MINE="+l.path("agent"))
	l.works(endpoint(s), s.Identity)
	l.works(config("path", "IdentityAgent "+l.path("agent")), "ssh-agent")
	l.works(config("variable", "IdentityAgent $MINE"), "ssh-agent")

	// A key file that the agent holds needs no passphrase.
	l.auth.Env = append(l.auth.Env, "SSH_AUTH_SOCK="+l.path("agent"))
	l.authorize(s, l.keygen("locked", ""))
	l.run("ssh-add", l.path("locked"))
	l.run("ssh-keygen", "-p", "-a", "1", "-P", "", "-N", "secret", "-f", "locked")
	l.works(config("held", "IdentitiesOnly yes", "IdentityFile ~/locked"), "ssh-agent")
}

func TestEncryptedKey(t *testing.T) {
	eachServer(t, sshd.Options{}, func(l *laptop, s *sshd.Server) {
		l.keygen(".ssh/id_ed25519", "never asked for")
		l.authorize(s, l.keygen(".ssh/id_rsa", "secret", "-t", "rsa", "-b", "2048"))
		l.fails(keyless(s), login.ErrNeedsPerson, "passphrase of "+l.path(".ssh/id_rsa"))
		l.answer("a", "", "c", "wrong", "secret")
		l.fails(keyless(s), login.ErrNeedsPerson, "wrong passphrase")
		l.works(keyless(s), "id_rsa")
		l.auth.Prompt = nil
		l.works(keyless(s), "id_rsa")
	})
}

func TestUserCertificate(t *testing.T) {
	l := newLaptop(t)
	l.keygen("ca", "")
	s := sshdtest.Start(t, sshd.Options{Config: []string{"TrustedUserCAKeys " + l.path("ca.pub")}})
	l.keygen(".ssh/id_ed25519", "secret")
	l.run("ssh-keygen", "-s", "ca", "-I", "me", "-n", s.User, ".ssh/id_ed25519.pub")
	l.answer("secret")
	l.works(keyless(s), "certificate "+l.path(".ssh/id_ed25519-cert.pub"))
	l.asked(login.PromptPassphrase)

	l.agent(1)
	l.run("ssh-keygen", "-s", "ca", "-I", "me", "-n", s.User, "key0.pub")
	ep := keyless(s)
	ep.SSHConfig = l.write("config", "CertificateFile ~/key0-cert.pub", "IdentityFile none")
	l.works(ep, "key0-cert.pub")
}

func TestDamagedKey(t *testing.T) {
	l := newLaptop(t)
	ep := endpoint(l.server())
	ep.Identity = l.write("key", "not a key")
	l.fails(ep, login.ErrNeedsPerson, ep.Identity)
	l.auth.Env = nil
	l.fails(ep, login.ErrNeedsPerson, "cannot use "+ep.Identity)
}

func TestPassword(t *testing.T) {
	eachServer(t, sshd.Options{Password: true}, func(l *laptop, s *sshd.Server) {
		l.fails(keyless(s), login.ErrNeedsPerson, "needs a password")
		l.answer("wrong", sshd.Password)
		l.works(keyless(s), "password")
		l.works(keyless(s), "password")
		l.asked(login.PromptPassword, login.PromptPassword)
	})
}

func twoFactorServer(t *testing.T) *sshd.Server {
	return sshdtest.Start(t, sshd.Options{Password: true, Unprivileged: true, Config: []string{
		"UsePAM yes", "KbdInteractiveAuthentication yes", "AuthenticationMethods publickey,keyboard-interactive",
	}})
}

func TestSecondFactor(t *testing.T) {
	l := newLaptop(t)
	s := twoFactorServer(t)
	l.fails(endpoint(s), login.ErrNeedsPerson, `"Password:"`)
	l.answer("wrong", sshd.Password)
	checks := l.works(endpoint(s), "key "+s.Identity+", then keyboard-interactive").Checks()
	l.asked(login.PromptChallenge, login.PromptChallenge)
	if got := checks[len(checks)-1].Detail; got != "needs a person every time" {
		t.Errorf("a reconnect %s", got)
	}
	l.answer("a", "b", "c")
	l.fails(endpoint(s), login.ErrNeedsPerson, "refused the login")
}
