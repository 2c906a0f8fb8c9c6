package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/slurm"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// sweep writes a workflow of one step with n independent items, whose jobs first wait for the gate.
func (h loginHost) sweep(n int, keys, command string) {
	workflow(h.World, "train", keys+"\n"+items(n)+shell(awaitGate+"; "+command))
}

// closeGate returns the function that opens it again.
func (h loginHost) closeGate() (open func()) {
	gate := filepath.Join(h.Box.Home, "gate")
	_ = os.Remove(gate)
	return func() { h.Write(gate, "") }
}

// awaitSeated returns how many jobs of the latest run each node has, once there are as many as given.
func (h loginHost) awaitSeated(total int) (run api.Run, perNode map[string]int) {
	h.t.Helper()
	run = h.Await("last", "the jobs to have nodes", func(run api.Run) bool {
		perNode = map[string]int{}
		seated := 0
		for _, job := range run.Jobs {
			if job.Node != "" && job.Status == jobs.Running {
				perNode[job.Node]++
				seated++
			}
		}
		return seated == total
	})
	return run, perNode
}

func TestEveryNodeOfAnAllocation(t *testing.T) {
	t.Parallel()
	cluster := slurm.StartWith(t, slurm.Options{Several: true})
	t.Run("TheGuidesRecipe", func(t *testing.T) { expectTheGuidesCluster(t, cluster) })
	h := newLoginHost(t, cluster, "--partition="+slurm.Wide+" --nodes=3 --gpus=5 --time=10")
	start := func() *world.Process {
		h.OK("workflows", "run", "--computer", world.Computer, "train", "--detach")
		return h.Start("workflows", "attach", "last")
	}

	// GPU jobs take the five devices, and the sixth waits for whichever comes free. None is stuck in a queue of one node.
	h.sweep(6, "gpus = 1", "echo $(uname -n) $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES of $SLURM_JOB_NUM_NODES")
	open := h.closeGate()
	run := start()
	trained, perNode := h.awaitSeated(5)
	if want := map[string]int{slurm.Node: 1, slurm.Second: 2, slurm.Third: 2}; !maps.Equal(perNode, want) {
		t.Errorf("the GPU jobs are on %v, want %v", perNode, want)
	}
	run.Expect("a GPU on any node")
	expect(t, h.Run("computers", "status", world.Computer), 0, slurm.Second, slurm.Third)
	expect(t, h.Run("workflows", "run", "--computer", world.Computer, "survey"), 0, slurm.Node+" 0:", slurm.Third+" 1:", "jobs waiting: 1")
	far := trained.Jobs[slices.IndexFunc(trained.Jobs, func(job api.Job) bool { return job.Node == slurm.Third })]
	expect(t, h.Run("jobs", "shell", far.ID, "--", "echo on $(uname -n) with $CUDA_VISIBLE_DEVICES"), 0, "on node3 with "+far.GPUs[0]+"\n")
	open()
	expect(t, run.Wait(), 0)
	expect(t, h.Run("jobs", "shell", far.ID, "--", "echo on $(uname -n)"), 0, "on node3\n")
	for _, job := range world.JSON[api.Run](h.World, "workflows", "show", trained.ID).Jobs {
		if want := fmt.Sprintf("%s %[1]s %s of 3\n", job.Node, strings.Join(job.GPUs, ",")); job.Summary != want {
			t.Errorf("job %s saw %q, want %q", job.Label, job.Summary, want)
		}
	}
	h.sweep(1, "gpus = 3", "true")
	expect(t, h.train().Wait(), 2, "gpus = 3", "can have 2")

	// A job's own srun has the whole allocation, also where the job itself is in a step of one node.
	h.sweep(3, "", "if [ $SLURMD_NODENAME = "+slurm.Second+" ]; then srun uname -n | sort | xargs; fi")
	open = h.closeGate()
	run = start()
	h.awaitSeated(3)
	open()
	expect(t, run.Wait(), 0, "node1 node2 node3")

	// Write jobs spread evenly and share one base. They outlive the controller, and all but those of a node that dies.
	h.Write(filepath.Join(h.Root, "uncommitted.txt"), "so that the base is a new commit\n")
	h.sweep(6, "allow_write = true", "git rev-parse HEAD | tee {{.item}}.txt")
	open = h.closeGate()
	start()
	before, perNode := h.awaitSeated(6)
	if want := map[string]int{slurm.Node: 2, slurm.Second: 2, slurm.Third: 2}; !maps.Equal(perNode, want) {
		t.Fatalf("the jobs are on %v, want %v", perNode, want)
	}
	allocation := h.allocation()
	h.OK("controller", "stop")
	cluster.Crash(t, slurm.Third)
	cluster.Run(t, "scontrol", "update", "NodeName="+slurm.Third, "State=DOWN", "Reason=crashed")
	run = h.Start("workflows", "attach", "last")
	open()
	expect(t, run.Wait(), 1, "the node "+slurm.Third+" was lost", "resume")
	for i, job := range world.JSON[api.Run](h.World, "workflows", "show", "last").Jobs {
		if lost := job.Status == jobs.Lost; lost != (before.Jobs[i].Node == slurm.Third) || !lost && job.Status != jobs.Completed {
			t.Errorf("job %s on %s is %s", job.Label, job.Node, job.Status)
		}
	}
	resumed := world.JSON[api.Run](h.World, "workflows", "resume", "last")
	bases := map[string]int{}
	for _, job := range resumed.Jobs {
		if job.Status == jobs.Completed && job.Node != slurm.Third {
			bases[job.Summary]++
		}
	}
	if resumed.Status != api.Completed || resumed.Stats.Agents.Cached != 4 || !slices.Equal(slices.Collect(maps.Values(bases)), []int{6}) {
		t.Errorf("the resumed run is %s with %+v, and its jobs began at %v", resumed.Status, resumed.Stats.Agents, bases)
	}
	if now := h.allocation(); now != allocation {
		t.Errorf("allocation %s became %s", allocation, now)
	}

	// The end of the allocation loses the jobs of every node, and none of their work.
	workflow(h.World, "train", "allow_write = true\n"+items(2)+shell("uname -n >{{.item}}.txt; echo $((6*7)); "+awaitGate))
	h.closeGate()
	run = start()
	last, _ := h.awaitSeated(2)
	far = last.Jobs[slices.IndexFunc(last.Jobs, func(job api.Job) bool { return job.Node == slurm.Second })]
	rig.Eventually(t, "the job to write", func() bool { return strings.Contains(h.OK("jobs", "logs", far.ID).Stdout, "42\n") })
	cluster.Run(t, "scancel", allocation)
	expect(t, run.Wait(), 1, "the Slurm allocation ended", "2 failed")
	expect(t, h.Run("workflows", "diff", "last", "--job", far.ID), 0, "+"+slurm.Second)
}

// Slurm would keep the other nodes until the time limit.
func TestAnAllocationEndsWithItsFirstNode(t *testing.T) {
	t.Parallel()
	cluster := slurm.StartWith(t, slurm.Options{Several: true})
	h := newLoginHost(t, cluster, "--partition="+slurm.Wide+" --nodes=2 --exclude="+slurm.Node+" --time=10")
	h.sweep(2, "", "true")
	h.OK("workflows", "run", "--computer", world.Computer, "train", "--detach")
	h.awaitSeated(2)
	cluster.Crash(t, slurm.Third) // so that only the controller is left to do it
	cluster.Crash(t, slurm.Second)
	cluster.Run(t, "scontrol", "update", "NodeName="+slurm.Second, "State=DOWN", "Reason=crashed")
	expect(t, h.Run("workflows", "attach", "last"), 1, "lost", "resume")
	rig.Eventually(t, "the allocation to be released", func() bool { return len(h.allocations()) == 0 })
}
