package nodes

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/testdata/rig"
)

// TestMain makes this binary the agent too. Its steps are plain child processes:
// the tests with a real Slurm are in cmd/packetflow.
func TestMain(m *testing.M) {
	var err error
	switch args := append(os.Args[1:], ""); args[0] {
	case process.Subcommand:
		err = process.Supervise()
	case environ.Subcommand:
		err = environ.Print(os.Stdout, os.Args[2:])
	case "orphan":
		err = ReleaseIfHeadless(args[1])
	case "worker":
		fmt.Print("a prolog's greeting\nwith no end of line")
		stdio := struct {
			io.ReadCloser
			io.Writer
		}{os.Stdin, os.Stdout}
		err = Work(stdio, args[2], func() (*host.Host, error) { return newHost(args[1]) })
	default:
		home, _ := os.MkdirTemp("", "home")
		defer os.RemoveAll(home)
		path := os.Getenv("PATH")
		os.Clearenv()
		for name, value := range map[string]string{"HOME": home, "PATH": path, "SHELL": "/bin/sh", "SLURMD_NODENAME": "a"} {
			_ = os.Setenv(name, value)
		}
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func newHost(state string) (*host.Host, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return host.New(state, "slurm-1", process.Runner{Self: []string{self}})
}

// cluster is an allocation of the nodes a, which leads, and b. Only b has GPUs.
type cluster struct {
	*Group
	t           *testing.T
	root, store string

	stepMu sync.Mutex
	step   *exec.Cmd
}

func newCluster(t *testing.T, tick time.Duration) *cluster {
	t.Parallel()
	c := &cluster{t: t, root: t.TempDir()}
	state := t.TempDir()
	leader, err := newHost(state)
	must(t, err)
	c.Group = Lead(leader, Allocation{Here: "a", Others: []string{"b"}, Tick: tick, Step: func(node, marker string) *exec.Cmd {
		c.stepMu.Lock()
		defer c.stepMu.Unlock()
		c.step = exec.Command(os.Args[0], "worker", state, marker)
		c.step.Env = append(os.Environ(), "SLURMD_NODENAME="+node, "SLURM_JOB_ID=1", "CUDA_VISIBLE_DEVICES=0,1")
		return c.step
	}})
	t.Cleanup(c.Close)
	hello, err := c.Hello(t.Context())
	must(t, err)
	c.store = hello.Store
	rig.Eventually(t, "both nodes to take jobs", func() bool { return c.absent() == nil })
	return c
}

func (c *cluster) signal(signal os.Signal) {
	c.stepMu.Lock()
	defer c.stepMu.Unlock()
	must(c.t, c.step.Process.Signal(signal))
}

// gated is a job that runs until open is called with its id.
func (c *cluster) gated(id string, gpus int) jobs.Follow {
	return jobs.Follow{Job: id, Store: c.store, Spec: &jobs.Spec{
		Run: "run", Driver: jobs.DriverShell, GPUs: gpus, Prompt: "until [ -e " + id + " ]; do sleep 0.05; done",
		Workspace:   jobs.Workspace{Root: c.root},
		Permissions: jobs.Permissions{Shell: jobs.Allow, Unconfined: jobs.Allow},
	}}
}

func (c *cluster) open(id string) { must(c.t, os.WriteFile(filepath.Join(c.root, id), nil, 0o600)) }

// until follows a job up to the first event of a kind, and moves req on as a controller would.
func (c *cluster) until(req *jobs.Follow, kind jobs.EventKind) (found jobs.Event) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	err := c.Follow(ctx, *req, func(events []jobs.Event) error {
		for _, e := range events {
			if e.Seq != req.After+1 {
				return fmt.Errorf("event %d came after %d", e.Seq, req.After)
			}
			req.After, req.Spec, found = e.Seq, nil, e
			if e.Kind == kind {
				return io.EOF
			}
		}
		return nil
	})
	if found.Kind != kind {
		c.t.Fatalf("job %s has no %s event: %v, after %+v with %+v", req.Job, kind, err, found, found.Result)
	}
	return found
}

// start starts a gated job, and checks where.
func (c *cluster) start(id string, gpus int, node string) *jobs.Follow {
	c.t.Helper()
	req := c.gated(id, gpus)
	if seat := c.until(&req, jobs.EventStarted).Seat; seat.Node != node {
		c.t.Fatalf("job %s is on %s, want %s", id, seat.Node, node)
	}
	return &req
}

func (c *cluster) ends(req *jobs.Follow, want jobs.Status) *jobs.Result {
	c.t.Helper()
	result := c.until(req, jobs.EventResult).Result
	if result.Status != want {
		c.t.Fatalf("job %s is %s (%v), want %s", req.Job, result.Status, result.Error, want)
	}
	return result
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
