package placement

import (
	"context"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/packetflow/packetflow/transport"
)

// These are the transport's types, for callers that import only this package.
type (
	// Link is the one connection to a computer.
	Link = transport.Link
	// Deputy is the way to the controller on a computer that drives handed-off runs.
	Deputy = transport.Deputy
	// Login is what a user brings to a connection.
	Login = transport.Login
	// Prompt is a question for the user.
	Prompt = transport.Prompt
	// State is a link's phase and what it is doing.
	State = transport.State
	// Phase is how far a link has got.
	Phase = transport.Phase
)

// The phases.
const (
	PhaseIdle         = transport.PhaseIdle
	PhaseConnecting   = transport.PhaseConnecting
	PhaseQueued       = transport.PhaseQueued
	PhaseUp           = transport.PhaseUp
	PhaseReconnecting = transport.PhaseReconnecting
	PhaseNeedsLogin   = transport.PhaseNeedsLogin
)

// Options set up a Pool.
type Options struct {
	// Home is packetflow's home folder, as an absolute path.
	Home string
	// LocalAgent is the command that takes the agent's subcommands on this
	// machine, and Build tells its versions apart.
	LocalAgent []string
	Build      string
	// AgentSource is the module to build an agent from, for a platform that has
	// none beside this program. It may be nil.
	AgentSource fs.FS
	// DeputySource is the same for a deputy.
	DeputySource fs.FS

	// Resident, if set, is the state folder of the computer that this program runs
	// on as its deputy. Every link then leads there, to the agent that Build names.
	Resident string
}

// Pool has one link for each computer. It is safe for concurrent use.
type Pool struct {
	options  Options
	registry *Registry
	ssh      *transport.SSH

	mu     sync.Mutex
	links  map[transport.Target]*Link
	closed bool
}

// NewPool connects to nothing yet.
func NewPool(options Options) *Pool {
	ssh := transport.NewSSH(filepath.Join(options.Home, "cache", "agents"), options.AgentSource)
	ssh.BuildDeputiesFrom(options.DeputySource)
	return &Pool{
		options:  options,
		registry: NewRegistry(options.Home),
		ssh:      ssh,
		links:    map[transport.Target]*Link{},
	}
}

// Registry is the registry in the pool's home folder.
func (p *Pool) Registry() *Registry { return p.registry }

// Add checks a new computer and registers it, with its host key pinned, its
// root made absolute and its platform recorded. fingerprint, if given, is the
// host key to expect. Nothing is installed, and the connection is kept for the
// first run.
func (p *Pool) Add(ctx context.Context, c Computer, fingerprint string, login Login) (Computer, error) {
	if err := c.validate(); err != nil {
		return Computer{}, err
	}
	file, err := p.registry.load()
	if err != nil {
		return Computer{}, err
	}
	if file.find(c.Name) != nil {
		return Computer{}, taken(c.Name)
	}
	survey, err := p.ssh.Survey(ctx, c.target(), fingerprint, c.Root, login)
	if err != nil {
		return Computer{}, err
	}
	c.HostKey, c.Platform, c.Root = survey.Target.HostKey, survey.Target.Platform, survey.Root
	if err := p.registry.add(c); err != nil {
		survey.Link.Close()
		return Computer{}, err
	}
	p.adopt(c, survey.Link, login)
	return c, nil
}

// adopt keeps a survey's connection as the link to c, unless there is one already.
func (p *Pool) adopt(c Computer, surveyed *Link, login Login) {
	link := p.link(c, func() *Link { return surveyed })
	if link != surveyed {
		surveyed.Close()
	}
	link.Offer(login.Env)
}

// Link returns the link to c, which need not be registered. Copies of a
// computer that differ only in Root share one.
func (p *Pool) Link(c Computer) *Link {
	if p.options.Resident != "" {
		// Each laptop has a name and an address of its own for this machine.
		here := Computer{Name: "the agent", Slurm: c.Slurm}
		if c.Slurm != "" {
			here.StateDir = c.StateDir // it is part of the allocation's name
		}
		return p.link(here, func() *Link { return transport.Resident(here.target(), p.options.Resident, p.options.Build) })
	}
	return p.link(c, func() *Link {
		if c.IsLocal() {
			return transport.Local(c.Name, filepath.Join(p.options.Home, "agent"), p.options.Build, p.options.LocalAgent)
		}
		return p.ssh.Link(c.target())
	})
}

func (p *Pool) link(c Computer, create func() *Link) *Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	link, ok := p.links[c.target()]
	if !ok {
		link = create()
		p.links[c.target()] = link
		if p.closed {
			link.Close()
		}
	}
	return link
}

// Drop closes the links to the computer of that name. Calls on them fail, and
// Link makes a new one.
func (p *Pool) Drop(name string) {
	p.drop(func(other string) bool { return other == name })
}

// Close closes every link. Jobs and Slurm allocations go on.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.drop(func(string) bool { return true })
}

func (p *Pool) drop(match func(name string) bool) {
	var closing sync.WaitGroup
	defer closing.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for target, link := range p.links {
		if match(target.Name) {
			delete(p.links, target)
			closing.Go(link.Close)
		}
	}
}
