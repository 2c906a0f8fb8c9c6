package nodes

import (
	"context"
	"errors"

	"github.com/packetflow/packetflow/jobs"
)

// Shell implements jobs.Sheller. It opens on the job's node, or for a job that has
// ended on the leader's if the allocation lacks that one.
func (g *Group) Shell(
	ctx context.Context, shell jobs.Shell, input <-chan jobs.ShellInput, output func(jobs.ShellOutput) error,
) (exit jobs.ShellExit, _ error) {
	n := g.nodeFor(shell)
	err := g.callOn(ctx, n, func(a agent) (err error) {
		exit, err = a.Shell(ctx, shell, input, output)
		return err
	})
	if errors.Is(err, errCut) {
		err = jobs.Errorf(jobs.CodeLost, "the node %s was lost, and the shell with it", n.name)
	}
	return exit, err
}

func (g *Group) nodeFor(shell jobs.Shell) *node {
	g.mu.Lock()
	defer g.mu.Unlock()
	if j := g.jobs[shell.Job]; j != nil && j.node != nil && j.node.state != down {
		return j.node
	}
	for _, n := range g.nodes {
		if n.name == shell.Node && n.state == up {
			return n
		}
	}
	return g.nodes[0]
}
