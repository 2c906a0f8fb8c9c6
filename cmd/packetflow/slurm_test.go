package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/slurm"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// loginHost is a world whose gpu-box submits to a cluster. Its allocations
// carry the test's name as a comment.
type loginHost struct {
	*world.World
	t       *testing.T
	cluster *slurm.Cluster
}

func newLoginHost(t *testing.T, cluster *slurm.Cluster, options string) loginHost {
	h := loginHost{t: t, cluster: cluster, World: world.New(t, world.Options{
		SSH: sshd.Options{Env: []string{"PATH=" + cluster.Bin + ":" + sshd.Path}}, Proxy: true,
		Add: []string{"--slurm=" + options + " --comment=" + t.Name()},
	})}
	t.Cleanup(func() {
		h.Run("workflows", "stop", "all", "--abandon")
		for _, id := range h.allocations() {
			cluster.Run(t, "scancel", id)
		}
	})
	// The second step says where it ran, and ends once the root has the file go.
	h.Write(".packetcode/workflows/train.toml", `schema_version = 1
[[phases]]
name = "main"
[[phases.steps]]
name = "prepare"
provider = "shell"
allow_write = true
prompt = "echo $SLURM_JOB_ID | tee $PACKETFLOW_OUT/job >prepared.txt"
[[phases.steps]]
name = "train"
provider = "shell"
prompt = "until [ -e go ]; do sleep 0.05; done; echo $(uname -n) job=$SLURM_JOB_ID gpu=$CUDA_VISIBLE_DEVICES"
`)
	return h
}

func (h loginHost) allocations() (ids []string) {
	for row := range strings.SplitSeq(h.cluster.Run(h.t, "squeue", "--noheader", "--states=PD,R", "--format=%i %k"), "\n") {
		if id, comment, _ := strings.Cut(row, " "); comment == h.t.Name() {
			ids = append(ids, id)
		}
	}
	return ids
}

func (h loginHost) allocation() string {
	h.t.Helper()
	ids := h.allocations()
	if len(ids) != 1 {
		h.t.Fatalf("the allocations are %q, want one", ids)
	}
	return ids[0]
}

func (h loginHost) train() *world.Process {
	return h.Start("workflows", "run", "--computer", world.Computer, "train")
}

// awaitTraining returns once the latest run's second step has started on the node.
func (h loginHost) awaitTraining() {
	h.t.Helper()
	rig.Eventually(h.t, "the step to start", func() bool {
		for _, args := range world.Processes(h.Box.Home) {
			if strings.HasPrefix(args, "sleep 0.05") {
				return true
			}
		}
		return false
	})
}

func (h loginHost) expectLost(run *world.Process) {
	h.t.Helper()
	expect(h.t, run.Wait(), 1, "the Slurm allocation ended", "resume")
	if got := world.JSON[api.Run](h.World, "workflows", "show", "last"); got.Status != api.Paused || got.Jobs[1].Status != jobs.Lost {
		h.t.Fatalf("the run is %s with %+v", got.Status, got.Jobs)
	}
}

// Slurm looks at time limits only every 30 s. That case therefore starts ahead
// of this package's other tests, and is checked after them.
func TestSlurm(t *testing.T) {
	cluster := slurm.Start(t)
	t.Run("limit", func(t *testing.T) {
		h := newLoginHost(t, cluster, "--time=10")
		run := h.train()
		h.awaitTraining()
		cluster.Run(t, "scontrol", "update", "JobId="+h.allocation(), "EndTime=now+10")
		t.Parallel()
		h.expectLost(run)
	})
	t.Run("story", func(t *testing.T) {
		t.Parallel()
		slurmStory(t, newLoginHost(t, cluster, "--partition="+slurm.GPU+" --gres=gpu:1 --time=2:00:00"))
	})
	t.Run("killed", func(t *testing.T) {
		t.Parallel()
		h := newLoginHost(t, cluster, "--time=10")
		workflow(h.World, "train", shell("echo half | tee half.txt >ckpt; "+awaitGate)+"\nallow_write = true\noutputs = ['ckpt']")
		run := h.train()
		h.awaitTraining()
		cluster.Run(t, "scancel", "--full", "--signal=KILL", h.allocation())
		expect(t, run.Wait(), 1, "the Slurm allocation ended")
		expect(t, h.Run("workflows", "fetch", "last", "--to", "~/fetched"), 0, "Fetched 1 file")
		expect(t, h.Run("workflows", "diff", "last"), 0, "+half", "this work is unfinished")
		if left := h.allocations(); len(left) > 0 {
			t.Errorf("the diff took the allocations %q", left)
		}
	})
	t.Run("refusal", func(t *testing.T) {
		t.Parallel()
		const words = "Requested node configuration is not available"
		h := newLoginHost(t, cluster, "--gres=gpu:9")
		expect(t, h.train().Wait(), 2, words)
		expect(t, h.Run("doctor", "--computer", world.Computer), 3, "add it again")
		expect(t, h.Run("computers", "add", "other", h.Box.User+"@"+h.Box.Host, "--port", strconv.Itoa(h.Box.Port), "--slurm=-p nowhere",
			"--identity", h.Box.Identity, "--fingerprint", h.Box.Fingerprint, "--ssh-config", h.SSHConfig), 0,
			"invalid partition specified: nowhere")
	})
	t.Parallel()
}

func slurmStory(t *testing.T, h loginHost) {
	takeGPU := func(partition string) string {
		return h.cluster.Run(t, "sbatch", "--parsable", "--partition="+partition, "--gres=gpu:1", "--chdir=/", "--output=/dev/null",
			"--wrap=exec sleep 600")
	}
	none := func() bool { return len(h.allocations()) == 0 }
	submitted := func() int { return strings.Count(h.cluster.Run(t, "squeue", "--states=all", "--format=%k"), t.Name()) }

	// Looking, and a mistake, take no allocation.
	expect(t, h.Run("computers", "status", world.Computer), 0, "no Slurm allocation")
	expect(t, h.Run("workflows", "list", "--computer", world.Computer), 0, "review")
	expect(t, h.Run("workflows", "run", "--computer", world.Computer, "train", "--root", "~/typo"), 2, "~/typo does not exist")
	if n := submitted(); n > 0 {
		t.Errorf("%d allocations were submitted", n)
	}

	// Stopping a queued run gives up its place.
	other := takeGPU(slurm.GPU)
	run := h.train()
	run.Expect("PENDING (Resources)")
	if got := world.JSON[api.Run](h.World, "workflows", "show", "last"); got.WaitingOn != api.OnAllocation {
		t.Errorf("the run waits on %q", got.WaitingOn)
	}
	h.OK("workflows", "stop", "last")
	expect(t, run.Wait(), 130)
	rig.Eventually(t, "the queued allocation to go", none)

	// A run keeps its place without a controller, outlives a dropped link, and is preempted.
	h.OK("workflows", "run", "--computer", world.Computer, "train", "--detach")
	first := h.allocation()
	h.OK("controller", "stop")
	run = h.Start("workflows", "attach", "last")
	run.Expect("Slurm job " + first + " is PENDING")
	h.cluster.Run(t, "scancel", other)
	h.awaitTraining()
	h.Link.Cut()
	rig.Eventually(t, "the link to be back", func() bool { return h.Run("computers", "status", world.Computer).Code == 0 })
	if now := h.allocation(); now != first {
		t.Errorf("allocation %s became %s", first, now)
	}
	prepared := world.JSON[api.Run](h.World, "workflows", "show", "last").Jobs[0].ID
	expect(t, h.Run("jobs", "shell", prepared, "--", "echo $(uname -n) $(cat prepared.txt)"), 0, slurm.Node+" "+first)
	other = takeGPU(slurm.Urgent)
	h.expectLost(run)
	expect(t, h.Run("jobs", "shell", prepared, "--", "true"), 1, "no shell opens on the login host")
	expect(t, h.Run("workflows", "diff", "last"), 0, "+"+first)
	h.OK("workflows", "fetch", "last", "--to", "~/fetched")
	expectFile(t, filepath.Join(h.Home, "fetched", "prepare", "job"), first+"\n")
	if n := submitted(); n != 2 || !none() {
		t.Errorf("%d allocations were submitted, and %q are left", n, h.allocations())
	}

	// Resuming takes a new allocation, which then serves the next run too.
	h.cluster.Run(t, "scancel", other)
	if err := os.WriteFile(filepath.Join(h.Root, "go"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	resumed := world.JSON[api.Run](h.World, "workflows", "resume", "last")
	second := h.allocation()
	want := `"` + slurm.Node + " job=" + second + ` gpu=0\n"`
	expectResult(t, resumed, want)
	if second == first || resumed.Stats.Agents.Cached != 1 {
		t.Errorf("allocation %s after %s, with %+v", second, first, resumed.Stats.Agents)
	}
	expectResult(t, world.JSON[api.Run](h.World, "workflows", "run", "--computer", world.Computer, "train"), want)
	found := world.JSON[api.Diagnosis](h.World, "doctor", "--computer", world.Computer)
	if !found.OK || !slices.ContainsFunc(found.Checks, func(c jobs.Check) bool { return strings.Contains(c.Detail, "on "+slurm.Node) }) {
		t.Errorf("doctor found %+v", found)
	}
	expectCheck(t, found, "hand-off", jobs.LevelOK, "on the login host outlives your logout")
}
