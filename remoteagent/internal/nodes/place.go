package nodes

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
)

// job is the leader's note of one job. Its fields need Group.mu, but for id and claimed.
type job struct {
	id string
	// spec is dropped once the job has ended.
	spec *jobs.Spec
	// node is nil while the job is in the queue.
	node *node
	// told has the event by which the job says that it waits, if it had to. waits is closed then.
	// Only the job's lease on its node ends that wait, since the node may still refuse the job.
	told  []jobs.Event
	waits chan struct{}
	// claimed is closed once the job has a journal, or failure says why it gets none.
	claimed chan struct{}
	failure error
	// cancelled is set if a cancel came between the choice of a node and the claim.
	cancelled bool
	released  bool
}

// admit returns the note of the job that req follows, and queues the job if it is new.
// It is nil for a job that is the business of the leader's host alone.
func (g *Group) admit(req jobs.Follow) *job {
	if len(g.nodes) == 1 {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	j := g.jobs[req.Job]
	if j == nil && g.WouldStart(req) {
		j = &job{id: req.Job, spec: req.Spec, waits: make(chan struct{}), claimed: make(chan struct{})}
		g.jobs[j.id] = j
		g.queue = append(g.queue, j)
		g.dispatch()
	}
	return j
}

// dispatch gives nodes to the jobs in the queue. One that waits for GPUs holds up
// the later ones that need some, and no other. It requires g.mu.
func (g *Group) dispatch() {
	if !slices.ContainsFunc(g.nodes, func(n *node) bool { return n.state == joining }) {
		g.endBoot()
	}
	if !closed(g.booted) || g.life.Err() != nil {
		return
	}
	queue := g.queue
	g.queue = nil
	for _, j := range queue {
		if j.spec.GPUs == 0 || len(g.queue) == 0 {
			j.node = choose(g.nodes, j.spec)
		}
		if j.node == nil {
			g.queue = append(g.queue, j)
			j.tellOfWait()
			continue
		}
		j.node.running++
		j.node.leased += j.spec.GPUs
		n := j.node
		o := order{Job: j.id, Spec: *j.spec, Told: j.told}
		g.work.Go(func() { g.carry(j, n, o) })
	}
}

func (j *job) tellOfWait() {
	if j.told != nil {
		return
	}
	text := fmt.Sprintf("%d GPUs on one node of the allocation", j.spec.GPUs)
	if j.spec.GPUs == 1 {
		text = "a GPU on any node of the allocation"
	}
	j.told = []jobs.Event{{Seq: 1, Time: time.Now().UTC(), Kind: jobs.EventWaiting, Text: text}}
	close(j.waits)
}

// choose picks a job's node, or none if the job must wait for GPUs. nodes begins with the leader's.
func choose(nodes []*node, spec *jobs.Spec) (best *node) {
	// The turns of a conversation should all find the same machine, and only the leader knows every GPU.
	if spec.GPUs == 0 && (spec.Workspace.Mode == jobs.ModeCheckout || host.ListsGPUs(*spec)) {
		return nodes[0]
	}
	largest := nodes[0]
	mayFit := false // whether waiting could give the job a node
	for _, n := range nodes {
		mayFit = mayFit || n.state == joining || n.state != down && n.GPUs >= spec.GPUs
		if n.state != up {
			continue
		}
		if n.GPUs > largest.GPUs {
			largest = n
		}
		if spec.GPUs > 0 && n.free() < spec.GPUs {
			continue
		}
		if best == nil || n.suitsBetter(best, spec.GPUs > 0) {
			best = n
		}
	}
	if best == nil && (!mayFit || spec.GPUs == 0) {
		return largest // which refuses a job that is too large, and says what it has
	}
	return best
}

func (n *node) free() int { return n.GPUs - n.leased }

// suitsBetter compares free GPUs for a job that needs some, and then the jobs that each CPU would have.
func (n *node) suitsBetter(other *node, needsGPUs bool) bool {
	if needsGPUs && n.free() != other.free() {
		return n.free() > other.free()
	}
	return (n.running+1)*other.CPUs < (other.running+1)*n.CPUs
}

// carry sees a job through on its node, whether or not anyone follows it.
func (g *Group) carry(j *job, n *node, o order) {
	claimed := false
	onClaim := func() {
		claimed = true
		close(j.claimed)
	}
	var err error
	if l := g.linkTo(n); l == nil {
		err = g.Carry(g.life, o.Job, o.Spec, o.Told, onClaim)
	} else {
		err = l.carry(o, onClaim)
	}
	again := false // whether the node was lost before the job began, so that another may have it
	if errors.Is(err, errCut) && await(g.life, n.gone) == nil {
		started := g.disown(j.id, n)
		again = !started && !claimed
		err = nil
	}
	g.change(func() {
		n.running--
		n.leased -= o.Spec.GPUs
		switch {
		case again && j.cancelled:
			g.forestall(j, errCancelled)
		case again:
			j.node = nil
			g.queue = append([]*job{j}, g.queue...)
		case !claimed:
			j.failure = err
			delete(g.jobs, j.id)
			close(j.claimed)
		default:
			j.spec = nil
			g.forgetIfOver(j)
		}
	})
}

// forestall ends a job that no node has. It requires g.mu.
func (g *Group) forestall(j *job, why error) {
	g.queue = slices.DeleteFunc(g.queue, func(other *job) bool { return other == j })
	j.node = g.nodes[0]
	j.failure = g.Forestall(j.id, why, j.told)
	delete(g.jobs, j.id)
	close(j.claimed)
}

// forgetIfOver drops the note of a job that has both ended and been released. It requires g.mu.
func (g *Group) forgetIfOver(j *job) {
	if j.spec == nil && j.released {
		delete(g.jobs, j.id)
	}
}
