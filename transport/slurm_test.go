package transport

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/slurm"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
)

// cluster is a login host. Its allocations carry the test's name as a comment.
type cluster struct {
	*box
	slurm *slurm.Cluster
	where []string
}

func TestSlurm(t *testing.T) {
	t.Parallel()
	s := slurm.Start(t)
	for name, test := range map[string]func(*testing.T, cluster){
		"conforms": slurmConforms, "outlives": slurmOutlives, "queue": slurmQueue,
		"refusals": slurmRefusals, "cancelled": slurmCancelled, "idle": slurmReleases,
		"module": slurmAsModule, "defaults": slurmDefaults, "stale": slurmStaleQueue, "twice": slurmSubmittedTwice,
		"reaped": slurmShellReaped, "shared": slurmSharedPlace,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newCluster(t, s, s.Bin+":"+sshd.Path))
		})
	}
}

// newCluster's sessions start with path. where selects the clusters that the test looks at.
func newCluster(t *testing.T, s *slurm.Cluster, path string, where ...string) cluster {
	c := cluster{box: newBox(t, sshd.Options{Env: []string{"PATH=" + path}}), slurm: s, where: where}
	c.target.Slurm = "--partition " + slurm.Partition + " --comment='" + t.Name() + " $(as text)'"
	t.Cleanup(func() {
		for _, id := range c.allocations() {
			s.Run(t, "scancel", append(c.where, id)...)
		}
		rig.Eventually(t, "the allocations to end", func() bool { return len(c.allocations()) == 0 })
	})
	return c
}

func (c cluster) connect() *Link {
	c.t.Helper()
	l := c.link()
	must(c.t, l.Allocate(limited(c.t), c.login))
	return l
}

func (c cluster) allocations(options ...string) (ids []string) {
	args := slices.Concat(c.where, options, []string{"--noheader", "--format=%i %k"})
	for row := range strings.SplitSeq(c.slurm.Run(c.t, "squeue", args...), "\n") {
		if id, comment, _ := strings.Cut(row, " "); comment == c.t.Name()+" $(as text)" {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c cluster) allocation() string {
	c.t.Helper()
	ids := c.allocations()
	if len(ids) != 1 {
		c.t.Fatalf("the allocations are %q, want one", ids)
	}
	return ids[0]
}

func slurmConforms(t *testing.T, c cluster) {
	write(t, filepath.Join(c.Home, ".bash_profile"), "export SLURM_JOB_ID=stale FROM_PROFILE=yes\n")
	l := c.connect()
	conform(t, l)
	wantOutput(t, l, t.TempDir(), `echo $(uname -n) $SLURM_JOB_ID $FROM_PROFILE`, slurm.Node+" "+c.allocation()+" yes")
}

func slurmOutlives(t *testing.T, c cluster) {
	l, root := c.connect(), t.TempDir()
	l.Hold()
	job := shellJob(t, l.Host(), root, gated)
	follow(t, l.Host(), job)
	rig.Eventually(t, "the job to start", exists(filepath.Join(root, "started")))
	first := c.allocation()

	c.proxy.Cut()
	wantOutput(t, l, root, "echo $SLURM_JOB_ID", first)
	l.Close()

	restarted := c.link()
	restarted.Offer(c.login.Env)
	result := follow(t, restarted.Host(), job)
	awaitState(t, restarted, PhaseUp, "")
	write(t, filepath.Join(root, "go"), "")
	wantResult(t, result(), jobs.Completed, "once")
	if now := c.allocation(); now != first {
		t.Errorf("allocation %s became %s", first, now)
	}
}

func slurmQueue(t *testing.T, c cluster) {
	c.target.Slurm += " --hold"
	write(t, filepath.Join(c.Home, "file"), "text")
	l := c.connect()
	awaitState(t, l, PhaseQueued, "Slurm job "+c.allocation()+" is PENDING (JobHeldUser)")
	if data, err := fs.ReadFile(l.Files(limited(t), "~"), "file"); string(data) != "text" {
		t.Errorf("while queued read %q, %v", data, err)
	}
	l.Close()

	// The place in the queue outlives a controller, but not the last holder.
	l = c.connect()
	c.allocation()
	l.Hold()()
	awaitState(t, l, PhaseIdle, "")
	if ids := c.allocations(); len(ids) > 0 {
		t.Errorf("still queued: %q", ids)
	}

	must(t, l.Connect(limited(t), c.login))
	if ids := c.allocations(); len(ids) > 0 {
		t.Errorf("reaching the login host took %q", ids)
	}
	if state, _ := l.Deputy().State(); state.Phase != PhaseUp {
		t.Errorf("the login host answers, and the way to the deputy is %+v", state)
	}

	must(t, l.Allocate(limited(t), c.login))
	failed := make(chan error)
	go func() {
		_, err := l.Host().Hello(limited(t))
		failed <- err
	}()
	rig.Eventually(t, "the call to wait", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.pending() > 0
	})
	c.slurm.Run(t, "scancel", c.allocation())
	wantError(t, <-failed, jobs.CodeUnreachable, "cancelled")

	l.route.(*slurmRoute).patience = time.Millisecond
	if checks := fmt.Sprint(l.Checks(limited(t), c.login)); !strings.Contains(checks, "slurm warn no node was checked") {
		t.Errorf("checks = %s", checks)
	}
	rig.Eventually(t, "the check to give up its place", func() bool { return len(c.allocations()) == 0 })
}

// A place stays while another controller waits for it, but that says nothing of a later place.
func slurmSharedPlace(t *testing.T, c cluster) {
	c.target.Slurm += " --hold"
	other := c.link()
	other.route.(*slurmRoute).ssh.controller = "other"
	must(t, other.Allocate(limited(t), c.login))
	awaitState(t, other, PhaseQueued, "PENDING")
	other.Close()

	l := c.connect()
	l.Hold()()
	awaitState(t, l, PhaseIdle, "")
	c.slurm.Run(t, "scancel", c.allocation())
	rig.Eventually(t, "the place to go", func() bool { return len(c.allocations()) == 0 })
	c.withdraws(c.connect())
}

func slurmRefusals(t *testing.T, c cluster) {
	for options, want := range map[string]string{
		"--partition=none": "invalid partition specified: none",
		"--no-such-option": "unrecognized option '--no-such-option'",
		"--comment=$HOME":  "variables and commands are not expanded",
		"--array=0-3":      "must give one allocation",
		"--comment='open":  "cannot read the Slurm options",
	} {
		c.target.Slurm = options
		wantError(t, c.link().Allocate(limited(t), c.login), jobs.CodeInvalid, want)
	}
	plain := newBox(t, sshd.Options{Env: tools(t, nil), Shell: inertShell(t)})
	plain.target.Slurm = "--time=1"
	_, err := newSSH(t).Survey(limited(t), plain.target, "", "", plain.login)
	wantError(t, err, jobs.CodeInvalid, "sbatch is not on the PATH")
}

// inertShell is a login shell that reads no profile.
func inertShell(t *testing.T) string {
	shell := filepath.Join(t.TempDir(), "shell")
	write(t, shell, "#!/bin/sh\n[ \"$1\" = -l ] || exec sh \"$@\"\n")
	return shell
}

func slurmCancelled(t *testing.T, c cluster) {
	c.target.Slurm += " --hold" // so that a second allocation cannot start unasked
	l, root := c.connect(), t.TempDir()
	defer l.Hold()()
	first := c.allocation()
	c.slurm.Run(t, "scontrol", "release", first)
	host := l.Host()
	finished, stopped, next := shellJob(t, host, root, "echo kept"), shellJob(t, host, root, "true"), shellJob(t, host, root, "uname -n")
	wantResult(t, follow(t, host, finished)(), jobs.Completed, "kept")
	var unfinished []func() jobs.Result
	for _, command := range []string{gated, "trap 'exit 0' TERM; " + gated, "touch started; sleep 600; echo skipped"} {
		dir := t.TempDir()
		unfinished = append(unfinished, follow(t, host, shellJob(t, host, dir, command)))
		rig.Eventually(t, "the job to start", exists(filepath.Join(dir, "started")))
	}

	c.slurm.Run(t, "scancel", first)
	for i, result := range unfinished {
		if got := result(); got.Status != jobs.Lost {
			t.Errorf("job %d is %s (%v)", i, got.Status, got.Error)
		}
	}
	awaitState(t, l, PhaseIdle, "no Slurm allocation")
	wantResult(t, follow(t, host, finished)(), jobs.Completed, "kept")
	must(t, host.Release(limited(t), finished.Job))
	rig.Eventually(t, "no allocation to be left", func() bool { return len(c.allocations()) == 0 })

	stoppedResult, nextResult := follow(t, host, stopped), follow(t, host, next)
	awaitState(t, l, PhaseQueued, "PENDING")
	must(t, host.Cancel(limited(t), stopped.Job))
	wantResult(t, stoppedResult(), jobs.Cancelled, "")
	c.slurm.Run(t, "scontrol", "release", c.allocation())
	wantResult(t, nextResult(), jobs.Completed, slurm.Node)
}

func slurmReleases(t *testing.T, c cluster) {
	l := newSlurmLink(&slurmRoute{sshRoute: &sshRoute{ssh: newSSH(t), target: c.target}, idle: 5 * time.Second}, 100*time.Millisecond)
	defer l.Close()
	release := l.Hold()
	must(t, l.Allocate(limited(t), c.login))
	wantOutput(t, l, t.TempDir(), "echo $SLURM_JOB_ID", c.allocation())

	// A silent shell outlasts the idle time, with no job running.
	shell := jobs.Shell{Job: "ended", Dir: t.TempDir(), Command: "sleep 6; exit 7"}
	shell.Spec = jobs.Spec{Run: "run", Workspace: jobs.Workspace{Root: shell.Dir, Mode: jobs.ModeRead}}
	exit, err := l.Sheller().Shell(limited(t), shell, nil, func(jobs.ShellOutput) error { return nil })
	if exit.Code != 7 || err != nil {
		t.Errorf("the shell ended with %d, %v", exit.Code, err)
	}
	release()
	rig.Eventually(t, "the allocation to be released", func() bool { return len(c.allocations()) == 0 })
}
