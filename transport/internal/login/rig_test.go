package login_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/sshd/sshdtest"
	"github.com/packetflow/packetflow/transport/internal/login"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// laptop is a user's machine, with a home folder and a Dialer.
type laptop struct {
	*testing.T
	login.Dialer
	home string
	auth login.Auth

	mu      sync.Mutex
	prompts []login.Prompt
}

func newLaptop(t *testing.T) *laptop {
	t.Parallel()
	home := must(os.MkdirTemp("/tmp", "home")) //nolint:usetesting // it holds sockets, so its path must be short
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	l := &laptop{T: t, home: home}
	l.Timeout = time.Minute
	l.auth.Env = []string{"HOME=" + home, "PATH=" + filepath.Dir(rig.Need(t, "ssh")) + ":" + sshd.Path}
	l.write(".ssh/config", "")
	return l
}

// eachServer runs a test against both servers, with an unprivileged account.
func eachServer(t *testing.T, opts sshd.Options, test func(*laptop, *sshd.Server)) {
	t.Parallel()
	for _, name := range []string{"openssh", "dropbear"} {
		opts := opts
		opts.Dropbear, opts.Unprivileged = name == "dropbear", true
		t.Run(name, func(t *testing.T) { test(newLaptop(t), sshdtest.Start(t, opts)) })
	}
}

func (l *laptop) server(config ...string) *sshd.Server {
	return sshdtest.Start(l.T, sshd.Options{Config: config, Unprivileged: true})
}

func endpoint(s *sshd.Server) login.Endpoint {
	return login.Endpoint{Name: "box", Host: s.Host, Port: s.Port, User: s.User, Identity: s.Identity, HostKey: s.HostKey}
}

// keyless is an endpoint that leaves the choice of key to the laptop.
func keyless(s *sshd.Server) login.Endpoint {
	ep := endpoint(s)
	ep.Identity = ""
	return ep
}

func (l *laptop) path(name string) string { return filepath.Join(l.home, name) }
func (l *laptop) read(name string) string { return string(must(os.ReadFile(l.path(name)))) }

func (l *laptop) write(name string, lines ...string) string {
	l.Helper()
	path := l.path(name)
	text := strings.Join(lines, "\n") + "\n"
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		l.Fatal(err)
	}
	return path
}

// alias is a Host block for a server. The extra lines win over its own.
func alias(name string, s *sshd.Server, extra ...string) string {
	return keylessAlias(name, s, extra...) + "\nIdentityFile " + s.Identity
}

func keylessAlias(name string, s *sshd.Server, extra ...string) string {
	return fmt.Sprintf("Host %s\n%s\nHostName %s\nPort %d\nUser %s", name, strings.Join(extra, "\n"), s.Host, s.Port, s.User)
}

func knownLine(s *sshd.Server, key string) string {
	return fmt.Sprintf("[%s]:%d %s", s.Host, s.Port, key)
}

func (l *laptop) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Need(l, program), args...)
	cmd.Env, cmd.Dir = l.auth.Env, l.home
	return cmd
}

func (l *laptop) run(program string, args ...string) {
	l.Helper()
	if out, err := l.command(program, args...).CombinedOutput(); err != nil {
		l.Fatalf("%s: %v: %s", program, err, out)
	}
}

// background runs a program that listens on socket, until the test ends.
func (l *laptop) background(socket, program string, args ...string) {
	cmd := l.command(program, args...)
	if err := cmd.Start(); err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	rig.Eventually(l, program, func() bool { _, err := os.Stat(socket); return err == nil })
}

// keygen makes a key with the real ssh-keygen, and returns its public half.
func (l *laptop) keygen(name, passphrase string, args ...string) string {
	l.run("ssh-keygen", append([]string{"-q", "-t", "ed25519", "-a", "1", "-C", "", "-N", passphrase, "-f", l.path(name)}, args...)...)
	return strings.TrimSpace(l.read(name + ".pub"))
}

func (l *laptop) authorize(s *sshd.Server, key string) {
	if err := s.Authorize(key); err != nil {
		l.Fatal(err)
	}
}

// answer has the user give these answers in turn, and no more.
func (l *laptop) answer(answers ...string) {
	l.auth.Prompt = func(_ context.Context, prompt login.Prompt) (string, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.prompts = append(l.prompts, prompt)
		if len(answers) == 0 {
			return "", errors.New("no answer")
		}
		answer := answers[0]
		answers = answers[1:]
		return answer, nil
	}
}

// asked checks the kinds of the prompts since the last call.
func (l *laptop) asked(kinds ...login.PromptKind) {
	l.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	var got []login.PromptKind
	for _, prompt := range l.prompts {
		got = append(got, prompt.Kind)
		if prompt.Secret == (prompt.Kind == login.PromptHostKey) {
			l.Errorf("wrong secrecy: %+v", prompt)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(kinds) {
		l.Errorf("asked %+v, want %v", l.prompts, kinds)
	}
	l.prompts = nil
}

// works logs in, checks the method, and runs a command.
func (l *laptop) works(ep login.Endpoint, method string) *login.Conn {
	l.Helper()
	ctx, cancel := context.WithCancel(l.Context())
	conn, err := l.Dial(ctx, ep, l.auth)
	cancel()
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { _ = conn.Close() })
	if !strings.Contains(conn.Method, method) {
		l.Errorf("logged in by %q, want %q", conn.Method, method)
	}
	if out, err := must(conn.NewSession()).Output("echo hello"); string(out) != "hello\n" {
		l.Fatalf("the command gave %q, %v", out, err)
	}
	return conn
}

// fails checks that a login fails with one clean line, of one class.
func (l *laptop) fails(ep login.Endpoint, class error, words ...string) {
	l.Helper()
	conn, err := l.Dial(l.Context(), ep, l.auth)
	if err == nil {
		_ = conn.Close()
		l.Fatal("the login worked")
	}
	for _, other := range []error{login.ErrNetwork, login.ErrNeedsPerson, login.ErrUntrusted} {
		if errors.Is(err, other) != errors.Is(class, other) {
			l.Fatalf("%q is not just %q", err, class)
		}
	}
	if jobs.CodeOf(err) != jobs.CodeUnreachable || strings.ContainsAny(err.Error(), "\n\r\x1b") {
		l.Errorf("%q has code %s", err, jobs.CodeOf(err))
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			l.Errorf("%q lacks %q", err, word)
		}
	}
}
