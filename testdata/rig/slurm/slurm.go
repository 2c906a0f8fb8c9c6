// Package slurm runs a real one-node Slurm cluster from a temp folder. The
// node has namespaces of its own: a host name that differs from the login
// host's, a network with nothing but loopback, and processes that all end
// with the cluster.
package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
)

// The names of the cluster's node, which has one GPU, and its partitions.
// A job in Urgent preempts those in GPU.
const (
	Node      = "node1"
	Partition = "batch"
	GPU       = "gpu"
	Urgent    = "urgent"
)

const config = `ClusterName=test
SlurmctldHost=%[3]s(127.0.0.1)
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthType=auth/none
CredType=cred/none
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=2
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=gpu
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=%[3]s NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:1
PartitionName=` + Partition + ` Nodes=%[3]s PreemptMode=OFF Default=YES
PartitionName=` + GPU + ` Nodes=%[3]s
PartitionName=` + Urgent + ` Nodes=%[3]s PreemptMode=OFF PriorityTier=2
`

// boot is the node's first process. Name look-ups need an address besides
// 127.0.0.1. The node lasts until the test's process closes stdin.
const boot = `ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname "$1"
echo "127.0.0.1 localhost $1" >hosts
mount --bind hosts /etc/hosts
"$2" -D -c &
"$3" -D -N "$1" &
: >booted
read -r _`

// Cluster is a running cluster.
type Cluster struct {
	// Bin holds Slurm's commands, set up for this cluster. Putting it on a
	// PATH makes a login host.
	Bin string
}

// Start returns once the node takes jobs. The cluster ends with the test.
func Start(t testing.TB) *Cluster {
	t.Helper()
	slurmctld, slurmd, nsenter := rig.Need(t, "slurmctld"), rig.Need(t, "slurmd"), rig.Need(t, "nsenter")
	rig.Need(t, "ip")
	unshare, enter := []string{"--net", "--uts", "--pid", "--mount-proc", "--kill-child"}, "--net"
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-current-user", "--keep-caps")
		enter += " --user --preserve-credentials"
	}
	if out, err := exec.Command(rig.Need(t, "unshare"), append(unshare, "true")...).CombinedOutput(); err != nil {
		rig.Missing(t, fmt.Sprintf("namespaces for a Slurm node are not available: %s", out))
	}
	dir, err := os.MkdirTemp("/tmp", "slurm") //nolint:usetesting // TMPDIR may be too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	me, err := user.Current()
	must(t, err)
	for _, name := range []string{"state", "spool", "bin"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	conf := filepath.Join(dir, "slurm.conf")
	must(t, os.WriteFile(conf, fmt.Appendf(nil, config, dir, me.Username, Node), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "gres.conf"), []byte("Name=gpu File=/dev/null\n"), 0o644))

	node := exec.Command("unshare", append(unshare, "sh", "-ec", boot, "sh", Node, slurmctld, slurmd)...)
	node.Dir, node.Env = dir, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "SLURM_CONF=" + conf}
	run(t, node)

	c := &Cluster{Bin: filepath.Join(dir, "bin")}
	for _, name := range []string{"sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo"} {
		script := fmt.Sprintf("#!/bin/sh\nSLURM_CONF=%s exec %s --target %s %s %s \"$@\"\n",
			conf, nsenter, strconv.Itoa(node.Process.Pid), enter, rig.Need(t, name))
		must(t, os.WriteFile(filepath.Join(c.Bin, name), []byte(script), 0o755))
	}
	rig.Eventually(t, "the Slurm node to boot", func() bool {
		_, err := os.Stat(filepath.Join(dir, "booted"))
		return err == nil
	})
	rig.Eventually(t, "the Slurm node to take jobs", func() bool {
		out, _ := exec.Command(filepath.Join(c.Bin, "sinfo"), "--noheader", "--format=%T").Output()
		return string(out) == "idle\n"
	})
	return c
}

func run(t testing.TB, node *exec.Cmd) {
	log, err := os.Create(filepath.Join(node.Dir, "log"))
	must(t, err)
	defer log.Close()
	node.Stdout, node.Stderr = log, log
	stdin, err := node.StdinPipe()
	must(t, err)
	must(t, node.Start())
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = node.Wait()
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("Slurm's log:\n%s", text)
		}
	})
}

// Run runs one of Slurm's commands, and returns its output without the last newline.
func (c *Cluster) Run(t testing.TB, command string, args ...string) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(c.Bin, command), args...)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", command, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
