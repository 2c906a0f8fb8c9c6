package nodes

import (
	"log"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs/hostlist"
)

// notPerNode are the variables of the options that count GPUs by anything but the node.
var notPerNode = []string{"SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU"}

// gpuOptions make srun give a step all the GPUs that the allocation has on a node. A step asks for
// what its allocation did. That is right for a number on each node, but --gpus=6 would ask one node
// for all six, and --gpus-per-task would give it those of a single task.
func gpuOptions(srun, node string) []string {
	if !slices.ContainsFunc(notPerNode, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil
	}
	details, err := slurmCommand(srun, "scontrol", "--details", "show", "job", os.Getenv("SLURM_JOB_ID")).Output()
	if err != nil {
		log.Printf("cannot count the GPUs of %s: scontrol: %v", node, err)
		return nil
	}
	return askForGPUs(string(details), node)
}

var (
	nodesLine  = lazy.Regexp(`(?m)^\s+Nodes=(\S+) .*$`)
	gpuIndexes = lazy.Regexp(`[=,]gpu(?::[^(,\s]*)?\(IDX:([0-9,-]+)\)`)
)

// askForGPUs reads lines such as "Nodes=node[2-3] CPU_IDs=0 Mem=0 GRES=gpu:a100:2(IDX:0-1)".
func askForGPUs(details, node string) []string {
	counts := map[string]int{}
	for _, line := range nodesLine().FindAllStringSubmatch(details, -1) {
		count := 0
		for _, indexes := range gpuIndexes().FindAllStringSubmatch(line[0], -1) {
			count += len(hostlist.Expand("[" + indexes[1] + "]"))
		}
		for _, name := range hostlist.Expand(line[1]) {
			counts[name] = count
		}
	}
	count, listed := counts[node]
	switch {
	case !listed:
		return nil
	case count == 0:
		return []string{"--gres=none"}
	}
	// Slurm refuses the step if it comes across a node with too few, even one that was not asked for.
	var smaller []string
	for name, other := range counts {
		if other < count {
			smaller = append(smaller, name)
		}
	}
	options := []string{"--gpus=" + strconv.Itoa(count)}
	if smaller != nil {
		slices.Sort(smaller)
		options = append(options, "--exclude="+strings.Join(smaller, ","))
	}
	return options
}
