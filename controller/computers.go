package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// computers serves the calls on the registry.
type computers struct {
	sites   *site.Sites
	group   *supervisor.Group
	catalog *catalog.Catalog
}

func (c computers) describe(user site.User, computer placement.Computer) api.Computer {
	state, _ := c.sites.Pool.Link(computer).State()
	described := api.Computer{
		Name: computer.Name, Host: computer.Host, User: computer.User, Port: computer.Port,
		Identity: computer.Identity, SSHConfig: computer.SSHConfig, Fingerprint: computer.Fingerprint(),
		Root: computer.Root, StateDir: computer.StateDir, Slurm: computer.Slurm, Platform: computer.Platform,
		Link: string(state.Phase), LinkDetail: state.Detail,
	}
	// Every caller has just read the registry, and has reported any fault in it.
	remembered, _ := c.sites.Pool.Registry().RootFor(computer.Name, user.Project())
	if remembered != "" && remembered != computer.Root {
		described.RememberedRoot, described.DefaultRoot = remembered, computer.Root
	}
	return described
}

func (c computers) add(ctx context.Context, user site.User, req api.Computer) (api.Computer, error) {
	computer, err := c.sites.Pool.Add(ctx, placement.Computer{
		Name: req.Name, Host: req.Host, User: req.User, Port: req.Port,
		Identity: user.Path(req.Identity), SSHConfig: user.Path(req.SSHConfig),
		Root: req.Root, StateDir: req.StateDir, Slurm: req.Slurm,
	}, req.Fingerprint, user.Login())
	if err != nil {
		return api.Computer{}, err
	}
	return c.describe(user, computer), nil
}

func (c computers) list(_ context.Context, user site.User, _ rpc.None) ([]api.Computer, error) {
	all, err := c.sites.Pool.Registry().List()
	list := make([]api.Computer, len(all))
	for i, computer := range all {
		list[i] = c.describe(user, computer)
	}
	return list, err
}

func (c computers) runsOn(computer string) (ids []string) {
	for _, run := range c.group.All() {
		if rec := run.Record(); rec.Computer == computer && (rec.Handover == nil || !rec.Handover.Foreign) {
			ids = append(ids, rec.ID)
		}
	}
	return ids
}

func (c computers) status(ctx context.Context, user site.User, name string) (status api.ComputerStatus, err error) {
	user.Computer = "" // looking at another computer moves no work there
	s, err := c.sites.For(user, name)
	if err != nil {
		return status, err
	}
	err = s.Reach(ctx, site.InspectLimit, func(ctx context.Context) error {
		defer func() { status.Computer = c.describe(user, s.Computer) }()
		if listing, err := c.catalog.Deputy(ctx, s); err != nil {
			user.Notice(fmt.Sprintf("the deputy on %s does not answer: %v", s.Computer.Name, err))
		} else if listing != nil {
			status.Deputy = &listing.Deputy
		}
		if s.Computer.Slurm != "" && !s.Up() { // looking takes no allocation
			return nil
		}
		hello, err := s.Link.Host().Hello(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		if _, err := s.Link.Host().Inspect(ctx, jobs.Query{}); err != nil {
			return err
		}
		status.Agent, status.RoundTripMS = &hello, float64(time.Since(began).Microseconds())/1000
		report, err := s.Inspect(ctx, jobs.Query{Root: s.Root, GPUs: true})
		status.Repo, status.GPUs = report.Repo, report.GPUs
		return err
	})
	status.Root, status.ActiveRuns = s.Root, len(c.runsOn(s.Computer.Name))
	return status, err
}

func (c computers) remove(_ context.Context, user site.User, name string) (api.Computer, error) {
	registry := c.sites.Pool.Registry()
	computer, err := registry.Resolve(name)
	if err != nil {
		return api.Computer{}, err
	}
	if going := c.runsOn(name); len(going) > 0 && !computer.IsLocal() {
		return api.Computer{}, jobs.Errorf(jobs.CodeInvalid,
			"%s still has runs going (%d): end each, as with `packetflow workflows stop %s`, and add --abandon if it cannot be reached",
			name, len(going), going[0])
	}
	removed := c.describe(user, computer)
	if err := registry.Remove(name); err != nil {
		return api.Computer{}, err
	}
	c.sites.Pool.Drop(name)
	removed.Link, removed.LinkDetail = "", ""
	return removed, nil
}
