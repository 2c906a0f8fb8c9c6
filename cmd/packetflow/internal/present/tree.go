package present

import (
	"github.com/packetflow/packetflow/controller/api"
)

// Phase is the jobs of one phase, in order.
type Phase struct {
	Title string
	Jobs  []api.Job
}

// Phases groups a run's jobs. Phases that have no job yet are among them, in
// the order that the workflow gives.
func Phases(run api.Run) []Phase {
	var phases []Phase
	index := map[string]int{}
	find := func(title string) int {
		i, ok := index[title]
		if !ok {
			i = len(phases)
			index[title] = i
			phases = append(phases, Phase{Title: Line(title)})
		}
		return i
	}
	for _, step := range run.Steps {
		find(step.Phase)
	}
	for _, phase := range run.Stats.Phases {
		find(phase.Title)
	}
	for _, job := range run.Jobs {
		i := find(job.Phase)
		phases[i].Jobs = append(phases[i].Jobs, job)
	}
	return phases
}

// Node is a job and how deep it lies in the task tree.
type Node struct {
	api.Job
	Level int
}

// Tree orders jobs so that each follows the one that started it.
func Tree(list []api.Job) []Node {
	known := map[string]bool{}
	children := map[string][]api.Job{}
	for _, job := range list {
		known[job.ID] = true
	}
	for _, job := range list {
		parent := when(known[job.Parent], job.Parent)
		children[parent] = append(children[parent], job)
	}
	nodes := make([]Node, 0, len(list))
	var walk func(parent string, level int)
	walk = func(parent string, level int) {
		for _, job := range children[parent] {
			nodes = append(nodes, Node{job, level})
			walk(job.ID, level+1)
		}
	}
	walk("", 0)
	return nodes
}
