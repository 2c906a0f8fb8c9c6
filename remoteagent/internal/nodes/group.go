// Package nodes spreads jobs over the nodes of a Slurm allocation.
//
// The daemon on the first node leads. It starts an agent on each other node as
// a step, gives each job a node, passes calls about the job on to there, and
// keeps the locks of all. Only the leader says that a node's jobs are lost, and
// only once they cannot be running. The nodes share the state folder, so any
// call that needs only files is answered by the leader's own host.
package nodes

import (
	"context"
	"os/exec"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
)

// bootTicks is how long the first jobs wait for all nodes to join. A node may still join later.
const bootTicks = 20

// Allocation is what Slurm gave.
type Allocation struct {
	// Here is the leader's node, and Others are the rest.
	Here   string
	Others []string
	// Env is the batch script's environment.
	Env []string
	// Step is the command that runs Work on a node, joined to its stdio.
	Step func(node, marker string) *exec.Cmd
	// Tick is the unit of all time limits. It is a second, but for tests.
	Tick time.Duration
}

// Group is an allocation as one jobs.Host. With a single node it adds nothing to that node's host.
type Group struct {
	*host.Host
	allocation Allocation
	// nodes begins with the leader's own.
	nodes []*node

	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup
	// booted is closed by endBoot. No job starts before, since all would crowd the first node.
	booted  <-chan struct{}
	endBoot func()

	mu sync.Mutex
	// jobs has each job from its first Follow until it has ended and is released.
	jobs map[string]*job
	// queue has those with no node yet, in order.
	queue []*job
}

// Lead starts the agents on the other nodes.
func Lead(leader *host.Host, a Allocation) *Group {
	g := &Group{Host: leader, allocation: a, nodes: []*node{{name: a.Here}}, jobs: map[string]*job{}}
	g.life, g.end = context.WithCancel(context.Background())
	leader.Allot(granted(a.Env))
	if len(a.Others) == 0 {
		return g
	}
	for _, name := range a.Others {
		g.nodes = append(g.nodes, &node{name: name, gone: make(chan struct{})})
	}
	leader.WidenGPUs(g.allGPUs)
	booted := make(chan struct{})
	g.booted = booted
	g.endBoot = sync.OnceFunc(func() { close(booted) })
	time.AfterFunc(bootTicks*a.Tick, func() { g.change(g.endBoot) })
	g.work.Go(func() { g.welcome(g.nodes[0], nil, measure(g.life, leader, a.Env)) })
	for _, n := range g.nodes[1:] {
		g.work.Go(func() { g.keep(n) })
	}
	return g
}

// Close closes the leader's host, and lets go of the other nodes, whose agents then end with their jobs.
func (g *Group) Close() {
	g.mu.Lock()
	g.end() // after which no job gets a node
	g.mu.Unlock()
	g.Host.Close()
	g.work.Wait()
}

// Busy reports whether a job is running or waiting on any node.
func (g *Group) Busy() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, n := range g.nodes {
		if n.running > 0 {
			return true
		}
	}
	return len(g.queue) > 0 || g.Host.Busy()
}

// change alters the Group's state, and then starts whatever can start.
func (g *Group) change(alter func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	alter()
	g.dispatch()
}

// agent is all that is asked of a node about its jobs.
type agent interface {
	jobs.Host
	jobs.Steerer
	jobs.Sheller
}

type state int

const (
	joining state = iota
	up
	// doubtful is a node that has been silent for a moment. It gets no new job.
	doubtful
	down
)

// node is one machine. Its fields need Group.mu, but for name and gone.
type node struct {
	name  string
	state state
	// fault is why the node is down.
	fault string
	// link is nil for the leader's node, and for one that has not joined.
	link *link
	// gone is closed once nothing of ours can be running on the node.
	gone chan struct{}

	capacity
	// running counts the node's jobs, and leased their GPUs.
	running, leased int
}

// capacity is a node's part of the allocation.
type capacity struct {
	CPUs int `json:"cpus"`
	GPUs int `json:"gpus"`
}

// welcome opens a node to jobs.
func (g *Group) welcome(n *node, l *link, c capacity) {
	g.change(func() { n.state, n.link, n.capacity = up, l, c })
}
