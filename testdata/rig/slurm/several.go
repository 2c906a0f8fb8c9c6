package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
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

// Crash kills every process of Second or Third at once, as a power cut would. The node stays down.
func (c *Cluster) Crash(t testing.TB, node string) {
	t.Helper()
	pids := c.processesOf(node)
	if len(pids) == 0 {
		t.Fatalf("%s has no process", node)
	}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} { // so that none sees another die
		for _, pid := range c.processesOf(node) {
			_ = syscall.Kill(pid, signal)
		}
	}
}

// processesOf lists the processes of this cluster that share a UTS namespace with a node's slurmd.
func (c *Cluster) processesOf(node string) (pids []int) {
	inside, _ := os.ReadFile(filepath.Join(filepath.Dir(c.Conf), "slurmd-"+node+".pid"))
	var slurmd int
	_, _ = fmt.Sscan(string(inside), &slurmd)
	own, err := os.Readlink(fmt.Sprintf("/proc/%s/root/proc/%d/ns/uts", c.enter[2], slurmd))
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if uts, _ := os.Readlink("/proc/" + entry.Name() + "/ns/uts"); err == nil && uts == own {
			pids = append(pids, pid)
		}
	}
	return pids
}
