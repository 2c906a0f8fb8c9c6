package nodes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

// inspectTicks bounds the wait for one node's list of its GPUs.
const inspectTicks = 15

// Inspect implements jobs.Inspector. The first node answers for all, but for their GPUs and whether they take jobs.
func (g *Group) Inspect(ctx context.Context, query jobs.Query) (jobs.Report, error) {
	report, err := g.Host.Inspect(ctx, query)
	if err != nil || len(g.nodes) == 1 || !query.Health {
		return report, err
	}
	err = await(ctx, g.booted)
	report.Health = append(report.Health, g.check())
	return report, err
}

func (g *Group) check() jobs.Check {
	check := jobs.Check{Name: "nodes", Level: jobs.LevelOK, Detail: fmt.Sprintf("all %d take jobs", len(g.nodes))}
	if absent := g.absent(); absent != nil {
		check.Level = jobs.LevelWarn
		check.Detail = fmt.Sprintf("%d of %d take jobs; %s", len(g.nodes)-len(absent), len(g.nodes), strings.Join(absent, "; "))
		check.Advice = "jobs run on the others; a node that was lost is not used again in this allocation"
	}
	return check
}

// absent says of each node that takes no jobs why that is.
func (g *Group) absent() (reasons []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, n := range g.nodes {
		switch n.state {
		case up:
		case joining:
			reasons = append(reasons, n.name+" has yet to join")
		case doubtful:
			reasons = append(reasons, n.name+" does not answer")
		case down:
			reasons = append(reasons, n.name+" is lost, since "+n.fault)
		}
	}
	return reasons
}

// allGPUs joins the leader's own list with those of the nodes that answer.
func (g *Group) allGPUs(ctx context.Context, env jobs.Env, own *jobs.GPUs) *jobs.GPUs {
	_ = await(ctx, g.booted) // the host fails a call whose context has ended
	ctx, cancel := context.WithTimeout(ctx, inspectTicks*g.allocation.Tick)
	defer cancel()
	lists := make([]*jobs.GPUs, len(g.nodes))
	lists[0] = own
	var asking sync.WaitGroup
	g.mu.Lock()
	for i, n := range g.nodes {
		if l := n.link; l != nil && n.state == up {
			asking.Go(func() {
				_ = l.call(ctx, func(a agent) error {
					report, err := a.Inspect(ctx, jobs.Query{GPUs: true, Env: env})
					lists[i] = report.GPUs
					return err
				})
			})
		}
	}
	g.mu.Unlock()
	asking.Wait()

	all := &jobs.GPUs{Devices: []jobs.GPU{}, Waiting: []jobs.GPUClaim{}}
	source := fmt.Sprintf("Slurm gave these on %d nodes, and a job has all of its own on one", len(g.nodes))
	all.Source = strings.Join(slices.Concat([]string{source}, g.absent()), "; ")
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, n := range g.nodes {
		if lists[i] == nil {
			if n.state != down {
				all.Most = max(all.Most, n.GPUs)
			}
			continue
		}
		for _, device := range lists[i].Devices {
			device.Node = n.name
			all.Devices = append(all.Devices, device)
		}
		all.Most = max(all.Most, lists[i].Most)
		all.Waiting = append(all.Waiting, lists[i].Waiting...)
	}
	for _, j := range g.queue {
		if j.told != nil {
			claim := jobs.GPUClaim{Job: j.id, Run: j.spec.Run, Label: j.spec.Label, Count: j.spec.GPUs, Since: j.told[0].Time}
			all.Waiting = append(all.Waiting, claim)
		}
	}
	if all.Most == 0 {
		all.Source = own.Source
	}
	return all
}
