package login_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/netfault"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/sshd/sshdtest"
	"github.com/packetflow/packetflow/transport/internal/login"
)

func faultyLink(tb testing.TB, s *sshd.Server, rtt time.Duration) (*netfault.Proxy, login.Endpoint) {
	proxy, ep := must(netfault.Start(s.Addr(), rtt)), endpoint(s)
	tb.Cleanup(func() { _ = proxy.Close() })
	ep.Port = proxy.Port
	return proxy, ep
}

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

		l.fails(keyless(s), login.ErrNeedsPerson, "no usable key", "ssh-copy-id")
		ep := endpoint(s)
		ep.User = "nobody"
		l.fails(ep, login.ErrNeedsPerson, "nobody@", "tried key "+s.Identity)
	})
}

func TestAliasWithIncludeAndMatch(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	l.write(".ssh/for "+s.User, string(must(os.ReadFile(s.Identity))))
	more := l.write("more", "Match originalhost box exec \"echo >>"+l.path("count")+"\"",
		fmt.Sprint("Port ", s.Port), `IdentityFile "~/.ssh/for %r"`)
	l.write(".ssh/config", "Include "+more, "Host box", "HostName "+s.Host, "User "+s.User, "RequestTTY force")
	ep := login.Endpoint{Host: "box", HostKey: s.HostKey}
	l.works(ep, l.path(".ssh/for "+s.User))
	l.works(ep, "key")
	if got := l.read("count"); got != "\n" {
		t.Errorf("the configuration was read %d times", len(got))
	}

	ep.SSHConfig = l.write("other", alias("box", s, "Port 1"))
	ep.Port = s.Port // wins over the file
	l.works(ep, s.Identity)
}

func TestEditedConfigurationIsReadAgain(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	ep := login.Endpoint{Host: "box", HostKey: s.HostKey}
	l.write(".ssh/config", alias("box", s, "User nobody"))
	l.fails(ep, login.ErrNeedsPerson, "nobody@")
	l.write(".ssh/config", alias("box", s))
	l.works(ep, "key")
}

func TestBadInputConnectsToNothing(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	for words, spoil := range map[string]func(*login.Endpoint){
		`"-V" is not a host`:    func(ep *login.Endpoint) { ep.Host = "-V" },
		`"" is not a host`:      func(ep *login.Endpoint) { ep.Host = "" },
		`"a b" is not a host`:   func(ep *login.Endpoint) { ep.Host = "a b" },
		`"$(id)" is not a host`: func(ep *login.Endpoint) { ep.Host = "$(id)" },
		`"-V" is not a user`:    func(ep *login.Endpoint) { ep.User = "-V" },
		`"a;b" is not a user`:   func(ep *login.Endpoint) { ep.User = "a;b" },
		"70000 is not a port":   func(ep *login.Endpoint) { ep.Port = 70000 },
		"cannot read the key":   func(ep *login.Endpoint) { ep.Identity = "~/missing" },
		"No such file":          func(ep *login.Endpoint) { ep.SSHConfig = "~/missing" },
		"line 1":                func(ep *login.Endpoint) { ep.SSHConfig = l.write("bad", "Prot 22") },
	} {
		ep := endpoint(s)
		spoil(&ep)
		l.fails(ep, login.ErrNeedsPerson, words)
	}
	if s.Connections() > 0 {
		t.Error("bad input reached the server")
	}
}

func TestNetworkFaults(t *testing.T) {
	l := newLaptop(t)
	proxy, ep := faultyLink(t, l.server(), 0)
	proxy.Refuse()
	l.fails(ep, login.ErrNetwork)
	proxy.Restore()

	// A cut at any stage is worth a retry, and is never taken for a refusal.
	conn := must(l.Dial(t.Context(), ep, l.auth))
	size := proxy.Stats().Up + proxy.Stats().Down
	_ = conn.Close()
	for at := int64(0); at < size; at += 250 {
		proxy.CutAfter(at)
		if conn, err := l.Dial(t.Context(), ep, l.auth); err == nil {
			_ = conn.Close()
		} else if !errors.Is(err, login.ErrNetwork) {
			t.Errorf("a cut after %d bytes gave %v", at, err)
		}
	}

	proxy.Blackhole()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := l.Dial(ctx, ep, l.auth); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	l.Timeout = 50 * time.Millisecond
	l.fails(ep, login.ErrNetwork, "did not answer within 50ms")
}

func TestDiagnose(t *testing.T) {
	l := newLaptop(t)
	s := sshdtest.Start(t, sshd.Options{Password: true})
	l.write(".ssh/config", alias("box", s))
	report := func(ep login.Endpoint, want ...string) {
		t.Helper()
		var got strings.Builder
		for _, c := range l.Diagnose(t.Context(), ep, l.auth) {
			fmt.Fprintf(&got, "%s %s: %s | %s\n", c.Level, c.Name, c.Detail, c.Advice)
		}
		for _, line := range want {
			if !strings.Contains(got.String(), line) {
				t.Errorf("%q is not in:\n%s", line, &got)
			}
		}
	}
	report(login.Endpoint{Host: "box", HostKey: s.HostKey}, "ok address: box is "+s.User+"@"+s.Addr(), "ok route: direct",
		"ok host key: "+s.Fingerprint+", pinned", "ok login: key "+s.Identity, "ok reconnect: needs nobody")
	report(keyless(s), "ok route", "fail login:", "needs a password | run packetflow in a terminal")
	l.answer(sshd.Password)
	report(keyless(s), "ok login: password", "warn reconnect: needs nobody until the controller exits")
}

// BenchmarkColdLogin times a first login and one command at a 50 ms round
// trip, beside OpenSSH's client.
func BenchmarkColdLogin(b *testing.B) {
	s := sshdtest.Start(b, sshd.Options{})
	proxy, ep := faultyLink(b, s, 50*time.Millisecond)
	program := rig.Need(b, "ssh")
	env := []string{"HOME=" + b.TempDir(), "PATH=" + sshd.Path}
	b.Run("login", func(b *testing.B) {
		for b.Loop() {
			conn := must(new(login.Dialer).Dial(b.Context(), ep, login.Auth{Env: env}))
			must(must(conn.NewSession()).Output("true"))
			_ = conn.Close()
		}
	})
	b.Run("ssh", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.Command(program, "-F", os.DevNull, "-o", "UserKnownHostsFile="+os.DevNull, "-o", "StrictHostKeyChecking=no",
				"-i", s.Identity, "-p", fmt.Sprint(proxy.Port), s.User+"@"+s.Host, "true")
			cmd.Env = env
			must(cmd.Output())
		}
	})
}
