package transport

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/agentbin"
	"github.com/packetflow/packetflow/transport/internal/deploy"
	"github.com/packetflow/packetflow/transport/internal/login"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/internal/remotefs"
)

// Target is a computer that is reached over SSH. Its fields mean what those of
// placement.Computer do, except that StateDir has no default.
type Target struct {
	Name, Host, User    string
	Port                int
	Identity, SSHConfig string
	HostKey             string
	StateDir            string
	Platform            string
	Slurm               string
}

func (t Target) endpoint() login.Endpoint {
	return login.Endpoint{
		Name: t.Name, Host: t.Host, User: t.User, Port: t.Port,
		Identity: t.Identity, SSHConfig: t.SSHConfig, HostKey: t.HostKey,
	}
}

// SSH makes links over SSH. They share unlocked keys and cached agents.
type SSH struct {
	dialer           login.Dialer
	agents, deputies *agentbin.Finder
	// controller tells this program's links from those of any other that shares a cluster.
	controller string
}

// NewSSH keeps agents in cacheDir. It builds them from agentSource, a module
// that may be nil, for the platforms that have none beside this program.
func NewSSH(cacheDir string, agentSource fs.FS) *SSH {
	host, _ := os.Hostname()
	s := &SSH{agents: agentbin.NewFinder(cacheDir, agentbin.InstallDirs(), agentSource), controller: shortHash(host + " " + cacheDir)}
	s.deputies = s.agents.Deputies(nil)
	return s
}

// BuildDeputiesFrom gives the module for deputies, as NewSSH takes the one for
// agents. Call it before the first link is made.
func (s *SSH) BuildDeputiesFrom(source fs.FS) { s.deputies = s.agents.Deputies(source) }

func shortHash(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// Link returns a link to target, which connects when it is first used.
func (s *SSH) Link(target Target) *Link { return s.link(&sshRoute{ssh: s, target: target}) }

func (s *SSH) link(r *sshRoute) (l *Link) {
	if r.target.Slurm == "" {
		l = newLink(r.target.Name, r, idleLimit)
	} else {
		l = newSlurmLink(&slurmRoute{sshRoute: r, idle: slurmIdle, patience: slurmPatience}, slurmLinger)
	}
	if !r.resident {
		l.deputy = &Deputy{link: l, name: shortHash(r.target.HostKey), programs: s.deputies}
	}
	return l
}

func (l Login) auth() login.Auth { return login.Auth{Env: l.Env, Prompt: l.Prompt} }

func needsPerson(err error) bool { return errors.Is(err, login.ErrNeedsPerson) }

// sshRoute keeps its SSH connection when only the agent goes away, so that
// nobody has to log in again for that.
type sshRoute struct {
	ssh    *SSH
	target Target
	conn   *remote.Conn
	// agent is kept for the life of the link, so that reconnecting finds the
	// same daemon even if packetflow was upgraded meanwhile.
	agent agentbin.Binary
	// resident says that the target is this very machine, which takes no login.
	resident bool
	// registeredDir is a resident's state folder as laptops spell it, by which all find the same allocation.
	registeredDir string
}

func (r *sshRoute) open(ctx context.Context, a *attempt) (*connection, error) {
	return r.attach(ctx, a, "bridge")
}

func (r *sshRoute) checks(ctx context.Context, login Login) []jobs.Check {
	return r.ssh.dialer.Diagnose(ctx, r.target.endpoint(), login.auth())
}

func (r *sshRoute) hangUp() {
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}

// attach reaches the agent's subcommand command.
func (r *sshRoute) attach(ctx context.Context, a *attempt, command string) (*connection, error) {
	if r.conn != nil && r.conn.Err() == nil {
		conn, err := r.deploy(ctx, a, command)
		if err == nil || r.conn.Err() == nil || ctx.Err() != nil {
			return conn, err
		}
	}
	r.hangUp()
	if err := r.dial(ctx, a); err != nil {
		return nil, err
	}
	return r.deploy(ctx, a, command)
}

// dial readies the agent meanwhile, which the first time takes about as long.
func (r *sshRoute) dial(ctx context.Context, a *attempt) error {
	if r.resident {
		r.conn = remote.New(remote.Local())
		return nil
	}
	var ready sync.WaitGroup
	defer ready.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready.Go(func() { r.expect(ctx, a) })
	client, err := r.ssh.dialer.Dial(ctx, r.target.endpoint(), a.login().auth())
	if err != nil {
		return err
	}
	r.conn = remote.New(client)
	r.conn.OpenSFTP()
	ready.Wait()
	return nil
}

// expect finds the agent for the platform on record. A failure is left for
// deploy to meet again, as the platform may have changed.
func (r *sshRoute) expect(ctx context.Context, a *attempt) {
	if r.agent.SHA256 == "" && r.target.Platform != "" {
		r.agent, _ = r.ssh.agents.Find(ctx, r.target.Platform, a.env, a.notice)
	}
}

func (r *sshRoute) deploy(ctx context.Context, a *attempt, command string) (*connection, error) {
	conn := r.conn
	// SFTP takes no context, so only hanging up can stop an upload.
	defer context.AfterFunc(ctx, conn.Close)()
	conn.OpenSFTP()
	r.expect(ctx, a)
	session, agent, err := deploy.Attach(ctx, conn, deploy.Plan{
		StateDir: r.target.StateDir, Command: command, Expected: r.agent, Notice: a.notice,
		Find: func(ctx context.Context, platform string) (agentbin.Binary, error) {
			return r.ssh.agents.Find(ctx, platform, a.env, a.notice)
		},
	})
	if err != nil {
		return nil, err
	}
	r.agent = agent
	read := func(ctx context.Context, path string) (remotefs.Node, error) {
		if client := conn.SFTP(ctx); client != nil {
			node, err := remotefs.SFTP(ctx, client, remote.FromHome(path))
			if !remotefs.Broken(err) {
				return node, err
			}
		}
		return remotefs.Agent(ctx, session.Host(), path)
	}
	return &connection{session: session, checks: conn.Checks, read: read, lanes: newLanes(conn, r.target.StateDir, agent.Build())}, nil
}
