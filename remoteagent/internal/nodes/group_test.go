package nodes

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace"
	"github.com/packetflow/packetflow/testdata/rig"
)

func TestCallsReachAJobsNode(t *testing.T) {
	c := newCluster(t, time.Second)
	ctx := t.Context()
	here, there := c.start("here", 0, "a"), c.start("there", 0, "b")

	again := c.gated("there", 0)
	if seat := c.until(&again, jobs.EventStarted).Seat; seat.Node != "b" {
		t.Errorf("a repeated spawn is on %s", seat.Node)
	}
	receipt, err := c.Steer(ctx, "there", jobs.Remark{ID: "1", Text: "hi"})
	if err != nil || !strings.Contains(receipt.Refusal, "no model") {
		t.Errorf("the message got %+v, %v", receipt, err)
	}
	must(t, c.Release(ctx, "here")) // which leaves a running job alone
	c.open("here")
	c.ends(here, jobs.Completed)
	if !c.Busy() {
		t.Error("a job on another node does not keep the allocation")
	}
	must(t, c.Cancel(ctx, "there"))
	c.ends(there, jobs.Cancelled)
	must(t, c.Release(ctx, "there"))
	rig.Eventually(t, "the jobs to be forgotten", func() bool { return !c.Busy() && c.find("here") == nil && c.find("there") == nil })

	asking := c.gated("asking", 1)
	asking.Spec.Permissions.Shell = jobs.Ask
	c.open("asking")
	must(t, c.Answer(ctx, "asking", jobs.Answer{Question: c.until(&asking, jobs.EventQuestion).Seq, Allowed: true}))
	c.ends(&asking, jobs.Completed)

	must(t, c.Cancel(ctx, "late"))
	late := c.gated("late", 1)
	c.ends(&late, jobs.Cancelled)
	if late.After != 1 {
		t.Errorf("a spawn after its cancel had %d events", late.After)
	}
}

func TestJobsWaitForGPUsInOrder(t *testing.T) {
	c := newCluster(t, time.Second)
	ctx := t.Context()
	first := c.start("first", 1, "b")
	wait := func(id string, gpus int) *jobs.Follow {
		req := c.gated(id, gpus)
		if e := c.until(&req, jobs.EventWaiting); !e.Waits() {
			t.Fatalf("job %s does not wait: %+v", id, e)
		}
		return &req
	}
	// A device is free, but it is kept for the large job.
	large, small, cancelled, withdrawn := wait("large", 2), wait("small", 1), wait("cancelled", 1), wait("withdrawn", 1)
	plain := c.start("plain", 0, "a")
	if receipt, err := c.Steer(ctx, "large", jobs.Remark{ID: "1", Text: "hi"}); receipt != (jobs.Receipt{}) || err != nil {
		t.Errorf("a message to a job that waits got %+v, %v", receipt, err)
	}

	report, err := c.Inspect(ctx, jobs.Query{GPUs: true})
	must(t, err)
	g := report.GPUs
	if g.Most != 2 || len(g.Devices) != 2 || g.Devices[0].Node != "b" || len(g.Waiting) != 4 || g.Waiting[0].Job != "large" {
		t.Errorf("the GPUs are %+v", g)
	}
	must(t, c.Cancel(ctx, "cancelled"))
	c.ends(cancelled, jobs.Cancelled)
	must(t, c.Answer(ctx, "withdrawn", jobs.Answer{Question: jobs.SeatQuestion, Error: jobs.Errorf(jobs.CodeCancelled, "not started")}))
	c.ends(withdrawn, jobs.Cancelled)

	// The queue moves on with no follower.
	huge := wait("huge", 3)
	for _, id := range []string{"first", "large", "small", "plain"} {
		c.open(id)
	}
	rig.Eventually(t, "all jobs to end", func() bool { return !c.Busy() })
	c.ends(first, jobs.Completed)
	c.ends(plain, jobs.Completed)
	if seat := c.until(large, jobs.EventStarted).Seat; len(seat.GPUs) != 2 {
		t.Errorf("the large job got %+v", seat)
	}
	if c.until(small, jobs.EventStarted).Time.Before(c.until(large, jobs.EventResult).Time) {
		t.Error("the small job overtook the large one")
	}
	// An event that gave it a seat would make the refusal the job's own failure, and not a pause of its run.
	if result := c.ends(huge, jobs.Failed); !strings.Contains(result.Error.Message, "has 2") || huge.After != 2 {
		t.Errorf("a job too large for any node failed with %v, at event %d", result.Error, huge.After)
	}
}

func TestASilentNodeIsGivenUpAndSavesNothing(t *testing.T) {
	c := newCluster(t, 50*time.Millisecond)
	here := c.start("here", 0, "a")
	there := c.start("there", 1, "b")
	c.signal(syscall.SIGSTOP)
	t.Cleanup(func() { _ = c.step.Process.Kill() })

	rig.Eventually(t, "the silence to be noticed", func() bool { return c.absent() != nil })
	later := c.start("later", 0, "a")
	result := c.ends(there, jobs.Lost)
	if !strings.Contains(result.Error.Message, "the node b was lost while the job ran (it stopped answering)") {
		t.Errorf("the job was lost with %v", result.Error)
	}
	c.signal(syscall.SIGCONT)
	rig.Eventually(t, "the worker to end", func() bool { return c.step.Process.Signal(syscall.Signal(0)) != nil })
	again := c.gated("there", 1)
	c.ends(&again, jobs.Lost)

	c.open("here")
	c.open("later")
	c.ends(here, jobs.Completed)
	c.ends(later, jobs.Completed)
	if check := c.check(); check.Level != jobs.LevelWarn || !strings.Contains(check.Detail, "1 of 2 take jobs; b is lost") {
		t.Errorf("doctor would show %+v", check)
	}
}

func TestANodeThatCannotStartIsLeftOut(t *testing.T) {
	t.Parallel()
	leader, err := newHost(t.TempDir())
	must(t, err)
	g := Lead(leader, Allocation{Here: "a", Others: []string{"b"}, Tick: 100 * time.Millisecond, Step: func(string, string) *exec.Cmd {
		return exec.Command("sh", "-c", "echo srun: error: Unable to create step >&2; exit 1")
	}})
	defer g.Close()
	must(t, await(t.Context(), g.nodes[1].gone))
	report, err := g.Inspect(t.Context(), jobs.Query{Health: true})
	must(t, err)
	got := fmt.Sprint(report.Health)
	if !strings.Contains(got, "b is lost, since its agent did not start: srun: error: Unable to create step") {
		t.Errorf("doctor would show %s", got)
	}
}

func TestAWorkersHoldsAreTheLeaders(t *testing.T) {
	t.Parallel()
	leader, err := newHost(t.TempDir())
	must(t, err)
	g := Lead(leader, Allocation{Here: "a"})
	defer g.Close()
	one, other := net.Pipe()
	ours, err := newLink(one, yamux.Client)
	must(t, err)
	worker, err := newLink(other, yamux.Server)
	must(t, err)
	n := &node{name: "b", gone: make(chan struct{})}
	go g.arbitrate(n, ours)

	lock := workspace.Hold{Name: "the base"}
	refused := func(ask workspace.Arbiter, when string) {
		t.Helper()
		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := ask(brief, lock); err == nil {
			t.Fatalf("the lock was given twice %s", when)
		}
	}
	release, err := g.Arbitrate(t.Context(), lock)
	must(t, err)
	refused(worker.ask, "while the leader had it")
	release()
	release, err = worker.ask(t.Context(), lock)
	must(t, err)
	refused(g.Arbitrate, "while the worker had it")
	release()
	_, err = worker.ask(t.Context(), lock)
	must(t, err)
	must(t, worker.mux.Close())
	refused(g.Arbitrate, "while a worker that was cut off may have been at work")
	close(n.gone)
	_, err = g.Arbitrate(t.Context(), lock)
	must(t, err)
}

func TestChoose(t *testing.T) {
	at := func(s state, cpus, running, gpus, leased int) *node {
		return &node{state: s, capacity: capacity{CPUs: cpus, GPUs: gpus}, running: running, leased: leased}
	}
	const waits = -1
	turn := jobs.Spec{Workspace: jobs.Workspace{Mode: jobs.ModeCheckout}}
	for name, test := range map[string]struct {
		nodes []*node
		spec  jobs.Spec
		want  int
	}{
		"the first of equals":      {[]*node{at(up, 1, 0, 0, 0), at(up, 1, 0, 0, 0)}, jobs.Spec{}, 0},
		"fewest jobs":              {[]*node{at(up, 1, 2, 0, 0), at(up, 1, 1, 0, 0)}, jobs.Spec{}, 1},
		"fewest jobs for each CPU": {[]*node{at(up, 2, 1, 0, 0), at(up, 16, 4, 0, 0)}, jobs.Spec{}, 1},
		"not one that is in doubt": {[]*node{at(up, 1, 9, 0, 0), at(doubtful, 1, 0, 0, 0), at(down, 1, 0, 0, 0)}, jobs.Spec{}, 0},
		"a conversation stays":     {[]*node{at(up, 1, 9, 0, 0), at(up, 1, 0, 0, 0)}, turn, 0},
		"most free GPUs":           {[]*node{at(up, 8, 0, 4, 3), at(up, 1, 5, 2, 0)}, jobs.Spec{GPUs: 1}, 1},
		"all GPUs on one node":     {[]*node{at(up, 1, 1, 2, 1), at(up, 1, 1, 2, 1)}, jobs.Spec{GPUs: 2}, waits},
		"for a node that may join": {[]*node{at(up, 1, 0, 1, 0), at(joining, 0, 0, 0, 0)}, jobs.Spec{GPUs: 2}, waits},
		"the largest left refuses": {[]*node{at(up, 1, 0, 1, 0), at(up, 1, 0, 2, 0), at(down, 1, 0, 4, 0)}, jobs.Spec{GPUs: 4}, 1},
	} {
		if got := slices.Index(test.nodes, choose(test.nodes, &test.spec)); got != test.want {
			t.Errorf("%s: chose %d, want %d", name, got, test.want)
		}
	}
}
