package remoteagent_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/transport/daemon"
	"github.com/packetflow/packetflow/transport/wire"
)

func TestMain(m *testing.M) {
	defer build.Clean()
	m.Run()
}

// computer is a home folder with a project. Jobs may write in scratch.
type computer struct {
	t                          testing.TB
	ctx                        context.Context
	home, state, root, scratch string
	env                        []string
}

func newComputer(t testing.TB) *computer {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	c := &computer{t: t, ctx: ctx, home: home, state: home + "/.packetflow/agent", root: home + "/my project", scratch: home + "/scratch"}
	c.env = []string{
		"HOME=" + home, "PATH=/usr/bin:/bin", "SHELL=/bin/sh", "TMPDIR=" + home + "/tmp", "DBUS_SYSTEM_BUS_ADDRESS=unix:path=/dev/null",
	}
	for _, dir := range []string{c.root, c.scratch, home + "/tmp"} {
		must(t, os.Mkdir(dir, 0o755))
	}
	return c
}

// agent is a connection to a real daemon.
type agent struct {
	jobs.Host
	*computer
	hello jobs.Hello
}

func (c *computer) start(name string) *agent {
	c.t.Helper()
	argv := []string{build.Agent(c.t), "serve", "--state-dir", c.state, "--build", name}
	conn, err := daemon.Start(c.ctx, host.Address(c.state, name), argv, c.env)
	must(c.t, err)
	session, err := wire.Open(c.ctx, conn)
	must(c.t, err)
	a := &agent{Host: session.Host(), computer: c}
	a.hello, err = a.Hello(c.ctx)
	must(c.t, err)
	birth := process.Birth(a.hello.PID)
	c.t.Cleanup(func() {
		_ = session.Close()
		if process.Birth(a.hello.PID) == birth {
			a.kill(syscall.SIGTERM)
		}
	})
	return a
}

func (a *agent) kill(signal syscall.Signal) {
	_ = syscall.Kill(a.hello.PID, signal)
	awaitEnd(a.t, a.hello.PID)
}

var lastID atomic.Int64

// shell is a read-only job with every permission but that to run unconfined.
func (c *computer) shell(command string) jobs.Spec {
	return jobs.Spec{
		ID: fmt.Sprint("job-", lastID.Add(1)), Run: "wf_test01", Driver: jobs.DriverShell, Prompt: command,
		Workspace:   jobs.Workspace{Root: c.root, Mode: jobs.ModeRead},
		Permissions: jobs.Permissions{Shell: jobs.Allow, Write: jobs.Allow, Network: jobs.Allow, Writable: []string{c.scratch}},
		Env:         jobs.Env{Set: []string{"S=" + c.scratch}},
	}
}

// outcome is all that following a job gave.
type outcome struct {
	jobs.Result
	events []jobs.Event
	err    error
}

func (o outcome) text(kind jobs.EventKind) string {
	var text strings.Builder
	for _, e := range o.events {
		if e.Kind == kind {
			text.WriteString(e.Text)
		}
	}
	return text.String()
}

func (a *agent) follow(req jobs.Follow, each func(jobs.Event)) (o outcome) {
	o.err = a.Follow(a.ctx, req, func(events []jobs.Event) error {
		for _, e := range events {
			o.events = append(o.events, e)
			if e.Result != nil {
				o.Result = *e.Result
			}
			if each != nil {
				each(e)
			}
		}
		return nil
	})
	return o
}

func (a *agent) request(spec jobs.Spec) jobs.Follow {
	return jobs.Follow{Job: spec.ID, Store: a.hello.Store, Spec: &spec}
}

func (a *agent) run(spec jobs.Spec) outcome { return a.follow(a.request(spec), nil) }

func (a *agent) background(spec jobs.Spec) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- a.run(spec) }()
	return done
}

// want checks a job's status and code, and words in its error.
func (o outcome) want(t testing.TB, status jobs.Status, code jobs.Code, words string) outcome {
	t.Helper()
	var got jobs.Error
	if o.Error != nil {
		got = *o.Error
	}
	if o.err != nil || o.Status != status || got.Code != code || !strings.Contains(got.Message, words) {
		t.Fatalf("got %s, %+v, %v; want %s, %s, %q", o.Status, got, o.err, status, code, words)
	}
	return o
}

func (o outcome) wantSummary(t testing.TB, summary string) {
	t.Helper()
	o.want(t, jobs.Completed, "", "")
	if o.Summary != summary {
		t.Fatalf("the summary is %q, want %q", o.Summary, summary)
	}
}

// pids waits until a job has listed n processes in $S/pids.
func (c *computer) pids(n int) (pids []int) {
	c.t.Helper()
	var fields []string
	rig.Eventually(c.t, "the job's processes", func() bool {
		fields = strings.Fields(read(c.scratch + "/pids"))
		return len(fields) >= n
	})
	for _, field := range fields {
		pid, err := strconv.Atoi(field)
		must(c.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func alive(pid int) bool { return process.Birth(pid) != "" }

func awaitEnd(t testing.TB, pids ...int) {
	t.Helper()
	rig.Eventually(t, "processes to end", func() bool { return !slices.ContainsFunc(pids, alive) })
}

func (c *computer) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command(rig.Need(c.t, "git"), append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.root, c.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %q: %v: %s", args, err, out)
	}
	return string(out)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t testing.TB, err error, code jobs.Code) {
	t.Helper()
	if jobs.CodeOf(err) != code {
		t.Fatalf("got %q (%v), want %q", jobs.CodeOf(err), err, code)
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}
