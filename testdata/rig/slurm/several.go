package slurm

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The further nodes of Options.Several, which have two GPUs each, and the partition of all three.
const (
	Second = "node2"
	Third  = "node3"
	Wide   = "wide"
)

const severalConfig = `NodeName=` + Second + ` NodeHostname=` + Second + ` NodeAddr=127.0.0.1 Port=7002 CPUs=8 Gres=gpu:2
NodeName=` + Third + ` NodeHostname=` + Third + ` NodeAddr=127.0.0.1 Port=7003 CPUs=8 Gres=gpu:2
PartitionName=` + Wide + ` Nodes=` + Node + `,` + Second + `,` + Third + ` PreemptMode=OFF
`

// Slurm wants a device file for each GPU, and takes any.
const severalDevices = `NodeName=` + Node + ` Name=gpu File=/dev/null
NodeName=` + Second + `,` + Third + ` Name=gpu File=/dev/null
NodeName=` + Second + `,` + Third + ` Name=gpu File=/dev/zero
`

// Crash kills every process of Second or Third, as a power cut would. The node stays down.
func (c *Cluster) Crash(t testing.TB, node string) {
	t.Helper()
	// All are stopped first, so that none sees another die. The youngest die first,
	// since the kernel wakes stopped processes that lose their parent.
	for _, signal := range []string{"-STOP", "-KILL"} {
		kill := []string{"--pid=/proc/" + c.pid + "/ns/pid_for_children", "kill", signal}
		_ = exec.Command(c.enter[0], slices.Concat(c.enter[1:], kill, c.processesOf(t, node))...).Run() // some may have ended
	}
}

// processesOf lists the processes that share a UTS namespace with a node's slurmd, by their ids in the cluster.
func (c *Cluster) processesOf(t testing.TB, node string) (pids []string) {
	proc := "/proc/" + c.pid + "/root/proc/"
	slurmd, err := os.ReadFile(filepath.Join(filepath.Dir(c.Conf), "slurmd-"+node+".pid"))
	must(t, err)
	own, err := os.Readlink(proc + strings.TrimSpace(string(slurmd)) + "/ns/uts")
	must(t, err)
	entries, err := os.ReadDir(proc)
	must(t, err)
	for _, entry := range entries {
		if uts, _ := os.Readlink(proc + entry.Name() + "/ns/uts"); uts == own {
			pids = append(pids, entry.Name())
		}
	}
	slices.SortFunc(pids, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(b, a)) })
	return pids
}
