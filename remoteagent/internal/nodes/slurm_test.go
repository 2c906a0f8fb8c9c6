package nodes

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/slurm"
)

func TestAStepAsksForItsNodesGPUs(t *testing.T) {
	const details = `JobId=7 JobName=packetflow-1
   NumNodes=5 NumCPUs=5 ReqNodeList=(null)
   JOB_GRES=gpu:9
     Nodes=a1 CPU_IDs=0 Mem=0 GRES=
     Nodes=b[1-2] CPU_IDs=0 Mem=0 GRES=gpu:2(IDX:0,3)
     Nodes=c CPU_IDs=0-3 Mem=0 GRES=nic:1(IDX:0),gpu:a100:3(IDX:0-1,5),gpu:t4:1(IDX:7)
     Nodes=d CPU_IDs=0 Mem=0 GRES=gpu(IDX:2)
`
	for node, want := range map[string]string{
		"a1": "--gres=none", "b2": "--gpus=2 --exclude=a1,d", "c": "--gpus=4 --exclude=a1,b1,b2,d", "d": "--gpus=1 --exclude=a1", "e": "",
	} {
		if got := strings.Join(askForGPUs(details, node), " "); got != want {
			t.Errorf("%s gets %q, want %q", node, got, want)
		}
	}
}

func TestAnOrphanReleasesOnlyAHeadlessAllocation(t *testing.T) {
	t.Parallel()
	s := slurm.StartWith(t, slurm.Options{Several: true})
	id := s.Run(t, "sbatch", "--parsable", "--partition="+slurm.Wide, "--nodes=2", "--exclude="+slurm.Node, "--no-kill",
		"--chdir=/", "--output=/dev/null", "--wrap=exec sleep 600")
	state := func() string { return s.Run(t, "squeue", "--states=all", "--noheader", "--format=%T") }
	rig.Eventually(t, "the allocation to start", func() bool { return state() == "RUNNING" })

	orphan := exec.Command(os.Args[0], "orphan", filepath.Join(s.Bin, "srun"))
	orphan.Env = append(os.Environ(), "SLURM_JOB_ID="+id, "SQUEUE_PARTITION="+slurm.GPU, "SLURM_CONF="+s.Conf)
	must(t, orphan.Start())
	t.Cleanup(func() {
		_ = orphan.Process.Kill()
		_ = orphan.Wait()
	})
	time.Sleep(1500 * time.Millisecond) // past its first look
	if got := state(); got != "RUNNING" {
		t.Fatalf("an allocation with all its nodes is %s", got)
	}
	s.Run(t, "scontrol", "update", "NodeName="+slurm.Second, "State=DOWN", "Reason=crashed")
	rig.Eventually(t, "the allocation to be released", func() bool { return state() != "RUNNING" })
}
