package move_test

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/transport/daemon"
	"github.com/packetflow/packetflow/transport/wire"
)

func TestMain(m *testing.M) {
	defer build.Clean()
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}

// computer is a real agent with a home of its own, over a link that counts
// its bytes and can be cut.
type computer struct {
	jobs.Host
	t    testing.TB
	home string
	env  []string
	// crossed counts bytes in both directions. The link breaks each time that
	// it passes a multiple of cutEvery, while cuts lasts.
	crossed, cutEvery, cuts atomic.Int64
}

func newComputer(t testing.TB) *computer {
	t.Helper()
	rig.Need(t, "git")
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	c := &computer{t: t, home: home, env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/sh", "GIT_CONFIG_NOSYSTEM=1"}}
	address := daemon.Address{Dir: filepath.Join(home, "state"), Name: "agent-test"}
	agent := exec.Command(build.Agent(t), "serve", "--state-dir", address.Dir, "--build", "test")
	agent.Env = c.env
	must(t, agent.Start())
	t.Cleanup(func() {
		_ = agent.Process.Signal(syscall.SIGTERM)
		_ = agent.Wait()
	})
	var session *wire.Session
	c.Host = wire.NewClient(func(ctx context.Context) (*wire.Session, error) {
		if session != nil {
			if _, err := session.Ping(); err == nil {
				return session, nil
			}
		}
		conn, err := daemon.Dial(ctx, address)
		if err == nil {
			session, err = wire.Open(ctx, metered{conn, c})
		}
		return session, err
	})
	rig.Eventually(t, "the agent", func() bool { _, err := c.Hello(t.Context()); return err == nil })
	return c
}

type metered struct {
	net.Conn
	c *computer
}

func (m metered) Read(p []byte) (int, error)  { return m.count(m.Conn.Read(p)) }
func (m metered) Write(p []byte) (int, error) { return m.count(m.Conn.Write(p)) }

func (m metered) count(n int, err error) (int, error) {
	total, every := m.c.crossed.Add(int64(n)), m.c.cutEvery.Load()
	if every > 0 && total/every != (total-int64(n))/every && m.c.cuts.Add(-1) >= 0 {
		_ = m.Close()
		return 0, io.EOF
	}
	return n, err
}

func (c *computer) cut(times, every int64) {
	c.crossed.Store(0)
	c.cuts.Store(times)
	c.cutEvery.Store(every)
}

// sh runs a script as the user, and returns its trimmed output.
func (c *computer) sh(dir, script string) string {
	c.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append([]string{
		"GIT_AUTHOR_NAME=user", "GIT_AUTHOR_EMAIL=user@example.com",
		"GIT_COMMITTER_NAME=user", "GIT_COMMITTER_EMAIL=user@example.com",
	}, c.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// project makes a repository whose first commit holds what script writes.
func (c *computer) project(script string) string {
	c.t.Helper()
	c.sh(c.home, "git init -q project; cd project; git config gc.auto 0\n"+script+"\ngit add -A; git commit -qm first")
	return filepath.Join(c.home, "project")
}

// job runs a shell job of run wf_1 in the sandbox, and returns its result.
func (c *computer) job(root string, mode jobs.Mode, script string) (id string, result jobs.Result) {
	c.t.Helper()
	hello, err := c.Hello(c.t.Context())
	must(c.t, err)
	id = "j" + strings.ToLower(rand.Text())
	spec := jobs.Spec{
		ID: id, Run: "wf_1", Driver: jobs.DriverShell, Prompt: script, Workspace: jobs.Workspace{Root: root, Mode: mode},
		Permissions: jobs.Permissions{Shell: jobs.Allow, Write: jobs.Allow, Unconfined: jobs.Allow},
		Env:         jobs.Env{Base: c.env},
	}
	must(c.t, c.Follow(c.t.Context(), jobs.Follow{Job: id, Store: hello.Store, Spec: &spec}, func(events []jobs.Event) error {
		if last := events[len(events)-1]; last.Result != nil {
			result = *last.Result
		}
		return nil
	}))
	if result.Status != jobs.Completed {
		c.t.Fatalf("%s: %v\n%+v", script, result.Error, result.Commands)
	}
	result.Summary = strings.TrimSpace(result.Summary)
	return id, result
}
