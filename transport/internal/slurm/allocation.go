package slurm

import (
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs/hostlist"
)

// Allocation is a Slurm job. Its ID is empty if there is none.
type Allocation struct {
	ID, State, Reason string
	// Node runs the batch script. Nodes is the host list of all that the job still has.
	Node, Nodes string
	// Cluster is empty where Slurm's commands find the job without being told.
	Cluster string
}

// Running reports whether the allocation can be entered.
func (a Allocation) Running() bool { return a.State == "RUNNING" }

// Headless reports an allocation that has lost the node of its batch script. Slurm
// keeps the other nodes for it until its time limit, though nothing can use them.
func (a Allocation) Headless() bool { return a.Running() && hostlist.Lacks(a.Nodes, a.Node) }

// Pending reports whether the allocation still waits for its nodes.
func (a Allocation) Pending() bool { return a.State == "PENDING" }

// Vacant reports whether no job can be under way in the allocation.
func (a Allocation) Vacant() bool { return a.ID == "" || a.Pending() || a.State == "CONFIGURING" }

// endedStates are those that a job does not come back from.
var endedStates = []string{
	"BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING", "DEADLINE", "FAILED", "LAUNCH_FAILED", "NODE_FAIL",
	"OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "STAGE_OUT", "TIMEOUT",
}

func (a Allocation) String() string {
	text := "Slurm job " + a.ID + " is " + a.State
	if a.Reason != "" && a.Reason != "None" {
		text += " (" + a.Reason + ")"
	}
	return text
}

func (a Allocation) clusterOption() []string {
	if a.Cluster == "" {
		return nil
	}
	return []string{"--clusters=" + a.Cluster}
}

// Listing is all that Slurm remembers under a computer's job name, in the
// order of starting. A job in a federation is there once for each cluster.
type Listing []Allocation

// listFormat has squeue print what parseListing reads.
const listFormat = "Name:|,JobID:|,State:|,BatchHost:|,Cluster:|,NodeList:|,Reason:|"

// parseListing skips whatever is not a row of the job name, such as a site's
// greeting. named says that squeue had to be told which clusters to ask.
func parseListing(output, name string, named bool) Listing {
	var list Listing
	rows := map[string]int{}
	for _, row := range strings.Split(output, name+"|")[1:] {
		if f := strings.Split(row, "|"); len(f) > 6 {
			list = append(list, Allocation{ID: f[0], State: f[1], Node: f[2], Cluster: f[3], Nodes: f[4], Reason: f[5]})
			rows[f[0]]++
		}
	}
	for i, a := range list {
		if !named && rows[a.ID] == 1 {
			list[i].Cluster = ""
		}
	}
	return list
}

// Current is the allocation to use: of those that have not ended the first to
// have started, so that every controller picks the same one.
func (l Listing) Current() (current Allocation) {
	for _, a := range l {
		if !slices.Contains(endedStates, a.State) && (current.ID == "" || current.Vacant() && !a.Vacant()) {
			current = a
		}
	}
	return current
}

// Has reports whether the job is listed, in any state.
func (l Listing) Has(id string) bool {
	return slices.ContainsFunc(l, func(a Allocation) bool { return a.ID == id })
}

// Waiting lists the allocations that are pending, but for the one with the id except.
func (l Listing) Waiting(except string) Listing {
	return slices.DeleteFunc(slices.Clone(l), func(a Allocation) bool { return !a.Pending() || a.ID == except })
}
