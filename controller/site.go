package controller

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// site is one user's view of one computer: all that a request is resolved to
// before any work.
type site struct {
	cfg   *config.Config
	env   config.Env
	login placement.Login
	// project is the local project. inherited marks a remote session.
	project   string
	inherited bool

	computer placement.Computer
	link     *placement.Link
	// root is the project's folder on the computer, if it has one.
	root string
	// inlineDir is set when paths are the computer's, as they are for the agent
	// of a remote session. Only the inline scripts under that folder are here.
	inlineDir string
}

// site resolves the computer that a request names, or that its session has.
func (c *controller) site(peer *rpc.Peer, name string) (*site, error) {
	if peer.Session != "" && name != "" && name != peer.Session {
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"this session is on %s, and all its work stays there: open another with `packetflow --computer %s`", peer.Session, name)
	}
	cfg, err := config.Load(c.Home)
	if err != nil {
		return nil, err
	}
	registry := c.pool.Registry()
	computer, err := registry.Resolve(cmp.Or(name, peer.Session))
	if err != nil {
		return nil, err
	}
	s := &site{
		cfg: cfg, env: peer.Env, login: loginOf(peer), project: projectOf(peer.Dir),
		inherited: peer.Session != "" && !computer.IsLocal(), computer: computer, link: c.pool.Link(computer),
	}
	if computer.IsLocal() {
		s.root = s.project
		return s, nil
	}
	remembered, err := registry.RootFor(computer.Name, s.project)
	s.root = cmp.Or(peer.Root, remembered, computer.Root)
	if peer.Conversation != "" {
		s.inlineDir = c.inlineDir()
	}
	return s, err
}

// siteOf is the site of an earlier run. The computer of that name must still
// be the one that the run was placed on.
func (c *controller) siteOf(peer *rpc.Peer, run string, target placement.Computer) (*site, error) {
	s, err := c.site(peer, target.Name)
	if err == nil && !s.computer.SameIdentity(target) {
		err = jobs.Errorf(jobs.CodeUnreachable,
			"%s is no longer the computer that run %s used: its address, host key or state folder has changed", target.Name, run)
	}
	return s, err
}

// here is this machine, for the same user.
func (c *controller) here(s *site) *site {
	local := *s
	local.computer, local.root = placement.Computer{Name: placement.LocalName}, s.project
	local.link = c.pool.Link(local.computer)
	return &local
}

func loginOf(peer *rpc.Peer) placement.Login {
	login := placement.Login{Env: peer.Env, Notice: peer.Notice}
	if peer.Attended {
		login.Prompt = func(ctx context.Context, p placement.Prompt) (string, error) {
			if p.Kind == "notice" {
				peer.Notice(p.Text)
				return "", nil
			}
			return peer.Ask(ctx, api.Prompt{Text: p.Text, Secret: p.Secret})
		}
	}
	return login
}

// projectOf is the git repository around dir, or else dir.
func projectOf(dir string) string {
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	for top := dir; ; top = filepath.Dir(top) {
		if isRepository(top) {
			return top
		}
		if top == filepath.Dir(top) {
			return dir
		}
	}
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// localPath makes a path that the user typed absolute.
func localPath(peer *rpc.Peer, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(config.Env(peer.Env).Get("HOME"), rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(peer.Dir, path)
}

// reach connects, and does work while the computer can be reached. A run waits
// for its link for as long as it takes; a user's command is told that it is
// down. A limit of zero is none.
func (s *site) reach(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	defer s.link.Hold()()
	if err := s.link.Connect(ctx, s.login); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit > 0 {
		late := time.AfterFunc(limit, func() {
			cancel(jobs.Errorf(jobs.CodeUnreachable, "%s did not answer within %s: check it with `packetflow doctor --computer %[1]s`", s.computer.Name, limit))
		})
		defer late.Stop()
	}
	go func() {
		for ctx.Err() == nil {
			state, changed := s.link.State()
			if state.Phase == placement.PhaseReconnecting || state.Phase == placement.PhaseNeedsLogin {
				if err := s.link.Connect(ctx, s.login); err != nil {
					cancel(err)
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *site) phase() placement.Phase {
	state, _ := s.link.State()
	return state.Phase
}

// inspectLimit allows for a slow login shell, and a large repository on NFS.
const inspectLimit = 2 * time.Minute

// inspect asks the computer, in the environment that jobs would have.
func (s *site) inspect(ctx context.Context, query jobs.Query) (report jobs.Report, err error) {
	query.Env = s.cfg.JobEnv(s.computer.Name, s.computer.IsLocal(), s.env)
	err = s.reach(ctx, inspectLimit, func(ctx context.Context) (err error) {
		report, err = s.link.Host().Inspect(ctx, query)
		return err
	})
	if err == nil && len(report.Models) != len(query.Models) {
		err = jobs.Errorf(jobs.CodeUnreachable, "protocol error: %s did not report on every model", s.computer.Name)
	}
	return report, err
}
