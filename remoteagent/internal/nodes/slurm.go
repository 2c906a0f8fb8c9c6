package nodes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs/hostlist"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
)

// FromSlurm describes the allocation whose batch script this process is. worker is
// the command that calls Work, but for the marker, which is put behind it.
func FromSlurm(srun string, worker []string) Allocation {
	a := Allocation{Here: os.Getenv("SLURMD_NODENAME"), Env: os.Environ(), Tick: time.Second}
	a.Others = slices.DeleteFunc(hostlist.Expand(os.Getenv("SLURM_JOB_NODELIST")), func(name string) bool { return name == a.Here })
	a.Step = func(node, marker string) *exec.Cmd {
		// The step has all that the allocation has on its node, and leaves it free for the steps that jobs start.
		options := []string{
			"--jobid=" + os.Getenv("SLURM_JOB_ID"), "--nodelist=" + node, "--nodes=1", "--ntasks=1", "--job-name=packetflow",
			"--overlap", "--whole", "--cpu-bind=none", "--unbuffered", "--quiet", "--mpi=none",
		}
		cmd := exec.Command(srun, slices.Concat(options, gpuOptions(srun, node), worker, []string{marker})...)
		cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return shapesSteps(nameOf(pair)) })
		return cmd
	}
	return a
}

// slurmCommand runs one of the commands that lie beside srun, without the user's defaults that would hide or spare the allocation.
func slurmCommand(srun, name string, args ...string) *exec.Cmd {
	path, err := exec.LookPath(filepath.Join(filepath.Dir(srun), name))
	if err != nil { // a site may wrap srun alone
		path = name
	}
	cmd := exec.Command(path, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "SQUEUE_") || strings.HasPrefix(pair, "SCANCEL_")
	})
	return cmd
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

func namesDevices(name string) bool {
	return strings.HasSuffix(name, "_VISIBLE_DEVICES") || name == "GPU_DEVICE_ORDINAL" || name == "ZE_AFFINITY_MASK"
}

func isSlurms(name string) bool {
	return strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SRUN_")
}

// findsSlurm reports a variable that tells Slurm's commands where the cluster is.
func findsSlurm(name string) bool {
	return name == "SLURM_JWT" || strings.HasPrefix(name, "SLURM_CONF") || strings.HasPrefix(name, "SLURM_SACK_") ||
		strings.HasSuffix(name, "_HOME") || strings.HasSuffix(name, "_ROOT") ||
		strings.HasSuffix(name, "DIR") || strings.HasSuffix(name, "PATH")
}

// shapesSteps reports a variable that a worker's srun must not have. It would ask one
// node for what the whole allocation has, or give it the devices of the first.
func shapesSteps(name string) bool { return isSlurms(name) && !findsSlurm(name) || namesDevices(name) }

// ofNode are the variables of Slurm's that differ from node to node.
var ofNode = []string{
	"SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE", "SLURM_JOB_GPUS", "SLURM_TASK_PID", "SLURM_TOPOLOGY_ADDR", "SLURM_TOPOLOGY_ADDR_PATTERN",
}

// slurmVariables picks those of a batch script that hold on every node.
func slurmVariables(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name := nameOf(pair)
		return !isSlurms(name) || findsSlurm(name) || slices.Contains(ofNode, name)
	})
}

// adopt puts the batch script's variables in place of those that describe this
// process's one-node step. A job's own srun then does the same on every node.
func adopt(batch []string) {
	own := environ.Parse(os.Environ())
	for name := range own {
		if isSlurms(name) && !findsSlurm(name) && !slices.Contains(ofNode, name) {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range environ.Parse(batch) {
		_ = os.Setenv(name, value)
	}
	if gpus := own["SLURM_STEP_GPUS"]; gpus != "" {
		_ = os.Setenv("SLURM_JOB_GPUS", gpus)
	}
	if id := slices.Index(hostlist.Expand(os.Getenv("SLURM_JOB_NODELIST")), own["SLURMD_NODENAME"]); id >= 0 {
		_ = os.Setenv("SLURM_NODEID", strconv.Itoa(id))
	}
}

// granted picks the variables by which Slurm says what a node's jobs may use.
func granted(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name := nameOf(pair)
		ours := strings.HasPrefix(name, "SLURM_") || name == "SLURMD_NODENAME" || namesDevices(name)
		return !ours || strings.Contains(pair, "$") // which Env.Set would expand
	})
}
