package controller

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

func (c *controller) describeComputer(computer placement.Computer) api.Computer {
	state, _ := c.pool.Link(computer).State()
	return api.Computer{
		Name: computer.Name, Host: computer.Host, User: computer.User, Port: computer.Port,
		Identity: computer.Identity, SSHConfig: computer.SSHConfig, Fingerprint: computer.Fingerprint(),
		Root: computer.Root, StateDir: computer.StateDir, Slurm: computer.Slurm, Platform: computer.Platform,
		Link: string(state.Phase), LinkDetail: state.Detail,
	}
}

func (c *controller) addComputer(ctx context.Context, peer *rpc.Peer, req api.Computer) (api.Computer, error) {
	computer, err := c.pool.Add(ctx, placement.Computer{
		Name: req.Name, Host: req.Host, User: req.User, Port: req.Port,
		Identity: localPath(peer, req.Identity), SSHConfig: localPath(peer, req.SSHConfig),
		Root: req.Root, StateDir: req.StateDir, Slurm: req.Slurm,
	}, req.Fingerprint, loginOf(peer))
	if err != nil {
		return api.Computer{}, err
	}
	return c.describeComputer(computer), nil
}

func (c *controller) listComputers(context.Context, *rpc.Peer, rpc.None) ([]api.Computer, error) {
	all, err := c.pool.Registry().List()
	list := make([]api.Computer, len(all))
	for i, computer := range all {
		list[i] = c.describeComputer(computer)
	}
	return list, err
}

func (c *controller) runsOn(computer string) (n int) {
	for _, run := range c.running() {
		if run.Record().Computer == computer {
			n++
		}
	}
	return n
}

func (c *controller) computerStatus(ctx context.Context, peer *rpc.Peer, name string) (status api.ComputerStatus, err error) {
	anywhere := &rpc.Peer{Caller: peer.Caller} // looking at another computer moves no work there
	anywhere.Session = ""
	s, err := c.site(anywhere, name)
	if err != nil {
		return status, err
	}
	s.login = loginOf(peer)
	err = s.reach(ctx, inspectLimit, func(ctx context.Context) error {
		defer func() { status.Computer = c.describeComputer(s.computer) }()
		if s.computer.Slurm != "" && s.phase() != placement.PhaseUp { // looking takes no allocation
			return nil
		}
		hello, err := s.link.Host().Hello(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		if _, err := s.link.Host().Inspect(ctx, jobs.Query{}); err != nil {
			return err
		}
		status.Agent, status.RoundTripMS = &hello, float64(time.Since(began).Microseconds())/1000
		report, err := s.inspect(ctx, jobs.Query{Root: s.root})
		status.Repo = report.Repo
		return err
	})
	status.Root, status.ActiveRuns = s.root, c.runsOn(s.computer.Name)
	return status, err
}

func (c *controller) removeComputer(_ context.Context, _ *rpc.Peer, name string) (api.Computer, error) {
	registry := c.pool.Registry()
	computer, err := registry.Resolve(name)
	if err != nil {
		return api.Computer{}, err
	}
	if n := c.runsOn(name); n > 0 && !computer.IsLocal() {
		return api.Computer{}, jobs.Errorf(jobs.CodeInvalid,
			"%s still has runs going (%d): end them with `packetflow workflows stop RUN`, and --abandon if it cannot be reached", name, n)
	}
	removed := c.describeComputer(computer)
	if err := registry.Remove(name); err != nil {
		return api.Computer{}, err
	}
	c.pool.Drop(name)
	removed.Link, removed.LinkDetail = "", ""
	return removed, nil
}
