package login_test

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/transport/internal/login"
)

// ended waits for the end of the process whose id is in a file.
func (l *laptop) ended(pidFile string) {
	l.Helper()
	rig.Eventually(l, "the end of the process in "+pidFile, func() bool {
		state, _ := exec.Command(rig.Need(l, "ps"), "-o", "state=", "-p", strings.TrimSpace(l.read(pidFile))).Output()
		return len(state) == 0 || state[0] == 'Z'
	})
}

func TestProxyJump(t *testing.T) {
	eachServer(t, sshd.Options{}, func(l *laptop, hop *sshd.Server) {
		first, target := l.server(), l.server()
		jumps := fmt.Sprintf("ProxyJump first,%s@hop:%d", hop.User, hop.Port)
		l.write(".ssh/config", alias("box", target, jumps), alias("hop", hop), alias("first", first, "StrictHostKeyChecking accept-new"))
		ep := login.Endpoint{Host: "box", HostKey: target.HostKey}
		l.fails(ep, login.ErrUntrusted, "on the way to box", fmt.Sprintf("`ssh -p %d %s@hop`", hop.Port, hop.User))
		l.answer("yes")
		l.works(ep, "key")
		l.works(ep, "key")
		l.asked(login.PromptHostKey)
		if a, b, c := first.Connections(), hop.Connections(), target.Connections(); a != 3 || b != 3 || c != 2 {
			l.Errorf("the hosts saw %d, %d and %d connections", a, b, c)
		}
	})
}

func TestFailedProxyIsNeverDirect(t *testing.T) {
	l := newLaptop(t)
	s, closed := l.server(), l.server("AllowTcpForwarding no")
	l.write(".ssh/known_hosts", knownLine(closed, closed.HostKey))
	l.write(".ssh/config",
		alias("command", s, `ProxyCommand sh -c 'printf "no \033[1mtunnel to %h\n" >&2'`),
		alias("missing", s, "ProxyCommand no-such-program"),
		alias("jump", s, "ProxyJump closed"), alias("closed", closed),
		alias("loop", s, "ProxyJump pool"), alias("pool", s, "ProxyJump loop"))
	l.fails(login.Endpoint{Host: "command"}, login.ErrNetwork, "ProxyCommand", "tunnel to 127.0.0.1")
	l.fails(login.Endpoint{Host: "missing"}, login.ErrNetwork, "no-such-program")
	l.fails(login.Endpoint{Host: "jump"}, login.ErrNetwork, "jump host", "prohibited")
	l.fails(login.Endpoint{Host: "loop"}, login.ErrNeedsPerson, "loop in your SSH configuration")
	if s.Connections() > 0 {
		t.Error("the server was reached directly")
	}
}

// relayCommand is a ProxyCommand that runs the real ssh, and notes its process id.
func (l *laptop) relayCommand(hop *sshd.Server) string {
	config := l.write("hop", alias("hop", hop, "UserKnownHostsFile "+l.write("hop_key", knownLine(hop, hop.HostKey))))
	return "ProxyCommand sh " + l.write("proxy", `echo $$ >"$HOME/pid"`, `exec ssh -F `+config+` -W "$1" hop`) + " %h:%p"
}

func TestProxyCommandThatPrompts(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	l.write(".ssh/config", alias("box", s, l.relayCommand(twoFactorServer(t))))
	l.write(".ssh/known_hosts", knownLine(s, s.HostKey))
	l.fails(login.Endpoint{Host: "box"}, login.ErrNeedsPerson, "Password")
	l.ended("pid")
	l.answer(sshd.Password)
	_ = l.works(login.Endpoint{Host: "box"}, "key").Close()
	l.asked(login.PromptChallenge)
	l.ended("pid")
}

func TestHungProxyCommandIsEnded(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	l.write(".ssh/config", alias("box", s, "ProxyCommand sleep 600"))
	l.Timeout = 100 * time.Millisecond
	l.fails(login.Endpoint{Host: "box"}, login.ErrNetwork, "did not answer")
}

func TestCloseUnblocksReadsOnASilentLink(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	proxy, direct := faultyLink(t, s, 0)
	l.write(".ssh/known_hosts", "nickname "+s.HostKey)
	port := fmt.Sprint("Port ", proxy.Port)
	l.write(".ssh/config", "HostKeyAlias nickname",
		alias("jump", s, "ProxyJump hop"), alias("hop", s, port),
		alias("command", s, port, l.relayCommand(s)),
		keylessAlias("openssh", s, port, "IdentityFile "+l.foreignKey(s, "secret")))
	l.answer("secret")
	for _, ep := range []login.Endpoint{direct, {Host: "jump"}, {Host: "command"}, {Host: "openssh"}} {
		conn := l.works(ep, "")
		session := must(conn.NewSession())
		out := must(session.StdoutPipe())
		if err := session.Start("sleep 600"); err != nil {
			t.Fatal(err)
		}
		proxy.Blackhole()
		_ = conn.Close()
		_, _ = io.ReadAll(out)
		proxy.Restore()
	}
	l.ended("pid")
}
