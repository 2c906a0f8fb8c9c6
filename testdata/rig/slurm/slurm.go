// Package slurm runs a real Slurm cluster from a temp folder. It has namespaces
// of its own: a host name that differs from the login host's, a network with
// nothing but loopback, and processes that all end with the cluster.
package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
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

// Other is the second cluster of a site, and OtherNode its node.
const (
	Other     = "other"
	OtherNode = "other1"
)

// config takes a folder, a user, a node, a cluster's name, and its two ports.
const config = `ClusterName=%[4]s
SlurmctldHost=` + Node + `(127.0.0.1)
SlurmctldPort=%[5]d
SlurmdPort=%[6]d
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthType=auth/none
CredType=cred/none
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool/%%n
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd-%%n.pid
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
NodeName=%[3]s NodeHostname=` + Node + ` NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:1
PartitionName=` + Partition + ` Nodes=%[3]s PreemptMode=OFF Default=YES
PartitionName=` + GPU + ` Nodes=%[3]s
PartitionName=` + Urgent + ` Nodes=%[3]s PreemptMode=OFF PriorityTier=2
`

const databaseConfig = `AuthType=auth/none
DbdHost=localhost
SlurmUser=%[2]s
PidFile=%[1]s/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
`

// boot is the node's first process, and its arguments are the clusters' nodes.
// $MORE names the further nodes of a single cluster.
// Name look-ups need an address besides 127.0.0.1. The node lasts until the
// test's process closes stdin.
const boot = `ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname "$1"
echo "127.0.0.1 localhost $1" >hosts
mount --bind hosts /etc/hosts
if [ -e slurmdbd.conf ]; then
	mkdir db
	mariadbd --no-defaults --user="$(id -un)" --datadir="$PWD/db" --socket="$PWD/db/socket" --skip-grant-tables \
		--innodb-log-file-size=4M --innodb-buffer-pool-size=16M --innodb-flush-method=nosync --debug-no-sync &
	until [ -S db/socket ]; do sleep 0.1; done
	SLURM_CONF=$PWD/slurm.conf slurmdbd -D &
	until SLURM_CONF=$PWD/$1/slurm.conf sacctmgr show cluster >/dev/null 2>&1; do sleep 0.1; done
fi
for node in $MORE; do
	echo "127.0.0.1 $node" >>hosts
done
for node; do
	export SLURM_CONF=$PWD/$node/slurm.conf
	slurmctld -D -c &
	slurmd -D -N "$node" &
done
for node in $MORE; do
	unshare --uts sh -c 'hostname "$0" && exec slurmd -D -N "$0"' "$node" &
done
: >booted
read -r _`

// wrapper runs one of Slurm's commands in the cluster's namespaces, unless it is called there.
const wrapper = `[ /etc/hosts -ef %[1]s ] && exec %[3]s "$@"
exec %[2]s %[3]s "$@"
`

// Options vary a cluster.
type Options struct {
	// Config lines are added to slurm.conf.
	Config []string
	// Site adds the cluster Other, and the database through which --clusters finds it.
	Site bool
	// Several adds the nodes Second and Third, which form the partition Wide with Node. It does not go with Site.
	Several bool
}

// Cluster is a running cluster.
type Cluster struct {
	// Bin holds Slurm's commands, set up for this cluster. Putting it on a
	// PATH makes a login host.
	Bin string
	// Bare holds the same commands, which work only with SLURM_CONF set to Conf.
	Bare, Conf string

	// enter is the command that runs another on the node.
	enter []string
	// pid is that of the process which holds the cluster's namespaces.
	pid string
}

// Start returns once the node takes jobs. The cluster ends with the test.
func Start(t testing.TB) *Cluster { return StartWith(t, Options{}) }

// StartWith is Start with options.
func StartWith(t testing.TB, opts Options) *Cluster {
	t.Helper()
	for _, program := range []string{"slurmctld", "slurmd", "ip"} {
		rig.Need(t, program)
	}
	unshare := []string{"--net", "--uts", "--pid", "--mount-proc", "--kill-child"}
	enter := []string{"--net"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-current-user", "--keep-caps")
		enter = append(enter, "--user", "--preserve-credentials")
	}
	if out, err := exec.Command(rig.Need(t, "unshare"), append(unshare, "true")...).CombinedOutput(); err != nil {
		rig.Missing(t, fmt.Sprintf("namespaces for a Slurm node are not available: %s", out))
	}
	dir, err := os.MkdirTemp("/tmp", "slurm") //nolint:usetesting // TMPDIR may be too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	nodes := configure(t, dir, opts)

	node := exec.Command("unshare", slices.Concat(unshare, []string{"sh", "-ec", boot, "sh"}, nodes)...)
	node.Dir, node.Env = dir, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	all := nodes
	if opts.Several {
		node.Env = append(node.Env, "MORE="+Second+" "+Third)
		all = append(all, Second, Third)
	}
	startNode(t, node)

	c := &Cluster{Bin: filepath.Join(dir, "bin"), Bare: filepath.Join(dir, "bare"), Conf: filepath.Join(dir, Node, "slurm.conf")}
	c.pid = strconv.Itoa(node.Process.Pid)
	c.enter = append([]string{rig.Need(t, "nsenter"), "--target", c.pid}, enter...)
	for _, name := range []string{"sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo", "sacctmgr"} {
		command := fmt.Sprintf(wrapper, filepath.Join(dir, "hosts"), strings.Join(c.enter, " "), rig.Need(t, name))
		write(t, filepath.Join(c.Bare, name), "#!/bin/sh\n"+command, 0o755)
		write(t, filepath.Join(c.Bin, name), "#!/bin/sh\nexport SLURM_CONF="+c.Conf+"\n"+command, 0o755)
	}
	rig.Eventually(t, "the Slurm node to boot", func() bool {
		_, err := os.Stat(filepath.Join(dir, "booted"))
		return err == nil
	})
	args := []string{"--noheader", "--Node", "--format=%N %T"}
	if opts.Site {
		args = append(args, "--clusters=all")
	}
	rig.Eventually(t, "the Slurm node to take jobs", func() bool {
		out, _ := exec.Command(filepath.Join(c.Bin, "sinfo"), args...).Output()
		return !slices.ContainsFunc(all, func(node string) bool { return !strings.Contains(string(out), node+" idle\n") })
	})
	return c
}

// configure gives each cluster a folder, named for its node, and returns those names.
func configure(t testing.TB, dir string, opts Options) []string {
	me, err := user.Current()
	must(t, err)
	nodes := []string{Node}
	extra := strings.Join(opts.Config, "\n") + "\n"
	if opts.Site {
		rig.Need(t, "slurmdbd")
		rig.Need(t, "mariadbd")
		nodes = append(nodes, OtherNode)
		extra += "AccountingStorageType=accounting_storage/slurmdbd\n"
		write(t, filepath.Join(dir, "slurmdbd.conf"), fmt.Sprintf(databaseConfig, dir, me.Username), 0o600)
	}
	devices := "Name=gpu File=/dev/null\n"
	if opts.Several {
		extra += severalConfig
		devices = severalDevices
	}
	for i, node := range nodes {
		own := filepath.Join(dir, node)
		name := []string{"test", Other}[i]
		port := 7000 + 10*i
		write(t, filepath.Join(own, "slurm.conf"), fmt.Sprintf(config, own, me.Username, node, name, port, port+1)+extra, 0o644)
		write(t, filepath.Join(own, "gres.conf"), devices, 0o644)
		for _, folder := range []string{"state", "spool"} {
			must(t, os.Mkdir(filepath.Join(own, folder), 0o755))
		}
	}
	return nodes
}

func write(t testing.TB, path, text string, mode os.FileMode) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), mode))
}

// Signal is a shell command that sends a signal to this cluster's slurmctld.
// After STOP it is as one that is overloaded: it takes connections, and serves them after CONT.
func (c *Cluster) Signal(name string) string {
	pidFile := filepath.Join(filepath.Dir(c.Conf), "slurmctld.pid")
	return fmt.Sprintf("%s --pid=/proc/%s/ns/pid_for_children kill -%s $(cat %s)", strings.Join(c.enter, " "), c.pid, name, pidFile)
}

// startNode keeps the node up until the test ends, and shows its log after a failure.
func startNode(t testing.TB, node *exec.Cmd) {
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
