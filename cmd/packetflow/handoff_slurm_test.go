package main

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/slurm"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// queue is a scene whose gpu-box is the login host of a cluster with one GPU.
type queue struct {
	scene
	host loginHost
}

func TestTheDeputyLivesOnSlurmsLoginHost(t *testing.T) {
	t.Parallel()
	cluster := slurm.Start(t)
	s := newScene(t, world.Options{
		Script: heedful, Config: mayLeaveEffects, SSH: sshd.Options{Env: []string{"PATH=" + cluster.Bin + ":" + sshd.Path}},
		Add: []string{"--slurm=--partition=" + slurm.GPU + " --gres=gpu:1 --time=10 --comment=" + t.Name()},
	})
	host := loginHost{World: s.World, t: t, cluster: cluster}
	play := func(name string, act func(queue)) {
		s.play(name, func(s scene) { act(queue{scene: s, host: host}) })
		s.OK("controller", "stop")
		for _, id := range host.allocations() {
			cluster.Run(t, "scancel", id)
		}
		rig.Eventually(t, "the queue to empty", func() bool { return cluster.Run(t, "squeue", "--noheader") == "" })
	}
	workflow(s.World, "train", shell("echo $(cat greeting.txt) $(uname -n) $SLURM_JOB_ID >> ~/effects/log")+then("ask")+`prompt = "Hello."`)
	workflow(s.World, "long", shell("echo once >> ~/effects/log")+then("wait")+shell(awaitGate))
	s.Write("greeting.txt", "synced\n")
	play("handed off at its start", func(q queue) { queuedRunFinishesAlone(q, "--hand-off", "--send-key") })
	play("handed off while queued", func(q queue) { queuedRunFinishesAlone(q) })
	play("say", aJobInAnAllocationIsSteered)
	play("a second sync", aRunWithNoAllocationIsSyncedAgain)
	play("stop", aStopGivesUpThePlace)
	play("the time limit", theTimeLimitPausesAndTells)
}

// takeGPU has somebody else's job hold the GPU until free.
func (q queue) takeGPU() (free func()) {
	cluster := q.host.cluster
	id := cluster.Run(q.t, "sbatch", "--parsable", "--partition="+slurm.GPU, "--gres=gpu:1", "--chdir=/", "--output=/dev/null",
		"--wrap=exec sleep 600")
	free = func() { cluster.Run(q.t, "scancel", "--quiet", id) }
	q.t.Cleanup(free)
	return free
}

func (q queue) place() string {
	q.t.Helper()
	ids := q.host.allocations()
	if len(ids) != 1 {
		q.t.Fatalf("the allocations are %q, want one", ids)
	}
	return ids[0]
}

func queuedRunFinishesAlone(q queue, flags ...string) {
	free := q.takeGPU()
	id := world.JSON[api.Run](q.World, onBox(append(flags, "train", "--sync", "--detach")...)...).ID
	place := q.place()
	expect(q.t, q.Run("workflows", "hand-off", id, "--send-key"), 0, "safe to shut")
	q.Await(id, "the queue", waitingOn(api.OnAllocation))
	q.OK("controller", "stop")
	takeLinkDown(q.World)
	free()
	q.expectNotices(id, "completed")
	q.expectEffects(strings.Join([]string{"synced", slurm.Node, place}, " ") + "\n")
}

func aStopGivesUpThePlace(q queue) {
	q.takeGPU()
	id := q.handOff("long", "--detach").ID
	q.place()
	expect(q.t, q.Run("workflows", "stop", id), 0, "is cancelled")
	rig.Eventually(q.t, "the place to be given up", func() bool { return len(q.host.allocations()) == 0 })
}

func theTimeLimitPausesAndTells(q queue) {
	id := world.JSON[api.Run](q.World, onBox("long", "--detach")...).ID
	awaitGatekeeper(q.t, q.World)
	place := q.place()
	expect(q.t, q.Run("workflows", "hand-off", id), 0, "safe to shut")
	open := shutLaptop(q.t, q.World)
	if now := q.place(); now != place {
		q.t.Errorf("the allocation %s became %s", place, now)
	}
	q.host.cluster.Run(q.t, "scontrol", "update", "JobId="+place, "EndTime=now+1")
	q.expectNotices(id, "paused")
	open()
	expect(q.t, q.Run("workflows", "attach", id), 1, "the Slurm allocation ended")
	q.openGate()
	q.expectStatus(q.run("resume", id), api.Completed)
	q.expectEffects("once\n")
}
