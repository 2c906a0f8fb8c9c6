package transport

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/netfault"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/sshd/sshdtest"
	"github.com/packetflow/packetflow/transport/internal/agentbin"
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	defer build.Clean()
	return s.M.Run()
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(suite{m}) }

var agents struct {
	sync.Mutex
	finder *agentbin.Finder
}

// newSSH shares one cache, so that the agent is compressed only once.
func newSSH(t *testing.T) *SSH {
	dir := filepath.Dir(build.Agent(t))
	agents.Lock()
	defer agents.Unlock()
	if agents.finder == nil {
		agents.finder = agentbin.NewFinder(filepath.Join(dir, "cache"), []string{dir}, nil)
	}
	return &SSH{agents: agents.finder, controller: "test"}
}

// stateDir is as awkward as a folder's name can be.
const stateDir = `it's a $(folder) "é" \101 %s!`

// box is a computer behind a link that can be broken.
type box struct {
	*sshd.Server
	t      *testing.T
	proxy  *netfault.Proxy
	target Target
	login  Login

	mu      sync.Mutex
	notices []string
}

func newBox(t *testing.T, opts sshd.Options) *box { return newFarBox(t, opts, 0) }

func newFarBox(t *testing.T, opts sshd.Options, rtt time.Duration) *box {
	b := &box{Server: sshdtest.Start(t, opts), t: t}
	var err error
	b.proxy, err = netfault.Start(b.Addr(), rtt)
	must(t, err)
	t.Cleanup(func() { _ = b.proxy.Close() })
	b.target = Target{
		Name: "box", Host: b.Host, Port: b.proxy.Port, User: b.User, Identity: b.Identity, HostKey: b.HostKey,
		SSHConfig: os.DevNull, StateDir: "~/" + stateDir,
	}
	b.login = Login{Env: []string{"HOME=" + t.TempDir(), "PATH=" + sshd.Path}, Notice: func(text string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.notices = append(b.notices, text)
	}}
	return b
}

func (b *box) link() *Link {
	l := newSSH(b.t).Link(b.target)
	b.t.Cleanup(l.Close)
	return l
}

func (b *box) connect() *Link {
	b.t.Helper()
	l := b.link()
	must(b.t, l.Connect(limited(b.t), b.login))
	return l
}

func (b *box) uploads() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(strings.Join(b.notices, "\n"), "uploading")
}

func (b *box) installed() []string {
	entries, _ := os.ReadDir(filepath.Join(b.Home, stateDir, "bin"))
	var paths []string
	for _, entry := range entries {
		paths = append(paths, filepath.Join(b.Home, stateDir, "bin", entry.Name()))
	}
	return paths
}

// limited only catches a hang.
func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code jobs.Code, parts ...string) {
	t.Helper()
	if jobs.CodeOf(err) != code {
		t.Fatalf("got %v (%s), want the code %s", err, jobs.CodeOf(err), code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

func exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

func awaitState(t *testing.T, l *Link, phase Phase, detail string) {
	t.Helper()
	for ctx := limited(t); ; {
		state, changed := l.State()
		if state.Phase == phase && strings.Contains(state.Detail, detail) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			t.Fatalf("the link is %v, want %s with %q", state, phase, detail)
		}
	}
}

// shellJob runs command in root, where it may write.
func shellJob(t *testing.T, host jobs.Host, root, command string) jobs.Follow {
	t.Helper()
	hello, err := host.Hello(limited(t))
	must(t, err)
	id := "job-" + strings.ToLower(rand.Text()[:10])
	return jobs.Follow{Job: id, Store: hello.Store, Spec: &jobs.Spec{
		ID: id, Run: "wf_testing", Driver: jobs.DriverShell, Prompt: command,
		Model:       jobs.Model{Provider: "shell", Name: "sh"},
		Workspace:   jobs.Workspace{Root: root, Mode: jobs.ModeCheckout},
		Permissions: jobs.Permissions{Shell: jobs.Allow, Write: jobs.Allow, Network: jobs.Allow, Unconfined: jobs.Allow},
	}}
}

// follow starts to follow a job, and returns a function that waits for its result.
func follow(t *testing.T, host jobs.Host, req jobs.Follow) func() jobs.Result {
	ctx, done := limited(t), make(chan jobs.Result, 1)
	go func() {
		var result jobs.Result
		err := host.Follow(ctx, req, func(events []jobs.Event) error {
			if last := events[len(events)-1]; last.Result != nil {
				result = *last.Result
			}
			return nil
		})
		if err != nil {
			result = jobs.Failure(err)
		}
		done <- result
	}()
	return func() jobs.Result { return <-done }
}

func wantResult(t *testing.T, result jobs.Result, status jobs.Status, summary string) {
	t.Helper()
	if result.Status != status || strings.TrimSpace(result.Summary) != summary {
		t.Fatalf("the job is %s with %q (%v), want %s with %q", result.Status, result.Summary, result.Error, status, summary)
	}
}

func wantOutput(t *testing.T, l *Link, root, command, want string) {
	t.Helper()
	wantResult(t, follow(t, l.Host(), shellJob(t, l.Host(), root, command))(), jobs.Completed, want)
}

// gated is a command that leaves a line in "started", and ends once "go" exists.
const gated = `echo once >>started; until [ -e go ]; do sleep 0.05; done; cat started`
