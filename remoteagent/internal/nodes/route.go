package nodes

import (
	"context"
	"errors"

	"github.com/packetflow/packetflow/jobs"
)

var errCancelled = jobs.Errorf(jobs.CodeCancelled, "the job was cancelled")

// Follow implements jobs.Runner.
func (g *Group) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	j := g.admit(req)
	if j == nil {
		return g.Host.Follow(ctx, req, yield)
	}
	req.Spec = nil
	pass := func(events []jobs.Event) error {
		if len(events) > 0 {
			req.After = events[len(events)-1].Seq
		}
		return yield(events)
	}
	if req.After == 0 {
		select {
		case <-j.waits:
			if err := pass(j.told); err != nil {
				return err
			}
		case <-j.claimed:
		case <-ctx.Done():
		}
	}
	return g.route(ctx, j, func(a agent) error { return a.Follow(ctx, req, pass) })
}

// Answer implements jobs.Runner.
func (g *Group) Answer(ctx context.Context, id string, answer jobs.Answer) error {
	j := g.find(id)
	if j != nil && answer.Question == jobs.SeatQuestion && answer.Error != nil {
		g.change(func() {
			if j.node == nil {
				g.forestall(j, answer.Error)
			}
		})
	}
	return g.route(ctx, j, func(a agent) error { return a.Answer(ctx, id, answer) })
}

// Steer implements jobs.Steerer. A job that waits for a node has yet to start, and so takes no remark.
func (g *Group) Steer(ctx context.Context, id string, remark jobs.Remark) (receipt jobs.Receipt, _ error) {
	j := g.find(id)
	if j != nil && !closed(j.claimed) {
		return jobs.Receipt{}, nil
	}
	err := g.route(ctx, j, func(a agent) (err error) {
		receipt, err = a.Steer(ctx, id, remark)
		return err
	})
	return receipt, err
}

// Cancel implements jobs.Runner.
func (g *Group) Cancel(ctx context.Context, id string) (err error) {
	if len(g.nodes) == 1 {
		return g.Host.Cancel(ctx, id)
	}
	var j *job
	g.change(func() {
		j = g.jobs[id]
		switch {
		case j == nil: // under the lock, so that no Follow queues it meanwhile
			err = g.Forestall(id, errCancelled, nil)
		case j.node == nil:
			g.forestall(j, errCancelled)
		default:
			j.cancelled = true
		}
	})
	if err != nil {
		return err
	}
	return g.route(ctx, j, func(a agent) error { return a.Cancel(ctx, id) })
}

// Release implements jobs.Runner.
func (g *Group) Release(ctx context.Context, id string) error {
	j := g.find(id)
	if j == nil {
		return g.Host.Release(ctx, id)
	}
	if !closed(j.claimed) {
		return nil
	}
	if err := g.route(ctx, j, func(a agent) error { return a.Release(ctx, id) }); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	j.released = true
	g.forgetIfOver(j)
	return nil
}

func (g *Group) find(id string) *job {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.jobs[id]
}

// route makes a call on a job's node, once it has one. If that node is lost, it ends the
// job's journal and calls the leader's host. A call about a nil job goes straight there.
func (g *Group) route(ctx context.Context, j *job, call func(agent) error) error {
	if j == nil {
		return call(g.Host)
	}
	if err := await(ctx, j.claimed); err != nil {
		return err
	}
	if j.failure != nil {
		return j.failure
	}
	err := g.callOn(ctx, j.node, call)
	if !errors.Is(err, errCut) {
		return err
	}
	if err := await(ctx, j.node.gone); err != nil {
		return err
	}
	g.disown(j.id, j.node)
	return call(g.Host)
}

// callOn makes a call on a node that has joined, or fails with errCut.
func (g *Group) callOn(ctx context.Context, n *node, call func(agent) error) error {
	if l := g.linkTo(n); l != nil {
		return l.call(ctx, call)
	}
	return call(g.Host)
}

func (g *Group) linkTo(n *node) *link {
	g.mu.Lock()
	defer g.mu.Unlock()
	return n.link
}

// disown ends a job of a node that is gone, and reports whether it had started there.
func (g *Group) disown(id string, n *node) (started bool) {
	g.mu.Lock()
	reason := "the node " + n.name + " was lost while the job ran (" + n.fault + "): resume the run to go on without it"
	g.mu.Unlock()
	return g.Disown(id, reason)
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
