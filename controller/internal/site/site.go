// Package site resolves a request to a computer, and asks that computer what a
// request has to know. It starts no job.
package site

import (
	"cmp"

	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/memo"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Sites resolves requests.
type Sites struct {
	// Home holds the configuration.
	Home string
	Pool *placement.Pool
	// AtDeputy says that this controller is a computer's deputy.
	AtDeputy bool
	// Keeper is the command that runs an MCP server's program. A deputy has none.
	Keeper []string

	// surveyed has what the last survey of each root found.
	surveyed memo.Map[RootKey, finding]
}

// RootKey is a folder on a computer.
type RootKey struct{ Computer, Root string }

// Site is one user's view of one computer: the settings that hold there, the link to it, and the project's folder
// on it.
type Site struct {
	User User
	// Settings are as they hold on this computer, for this user.
	Settings *config.Config
	// Warnings tell of settings that have no effect.
	Warnings []string
	// Project is the local project. A remote session has no use for its files.
	Project       string
	RemoteSession bool

	Computer placement.Computer
	Link     *placement.Link
	// Root is the project's folder on the computer, if it has one.
	Root string
	// RootRemembered says that Root is not the computer's own, but one that a run's --root chose for the project.
	RootRemembered bool
	// Secrets name the variables of User.Env that are kept out of every query to the computer.
	Secrets []string
	// OnLoginHost sends queries and syncs to a Slurm computer's login host, and not to a node, so that they need
	// no allocation.
	OnLoginHost bool
	// AtDeputy says that this is the computer itself, and the user's files are elsewhere.
	AtDeputy bool

	sites *Sites
}

// For resolves the computer that a request names, or else that its session has.
func (all *Sites) For(user User, name string) (*Site, error) {
	if user.Computer != "" && name != "" && name != user.Computer {
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"this session is on %s, and all its work stays there: open another with `packetflow --computer %s`", user.Computer, name)
	}
	cfg, err := config.Load(all.Home)
	if err != nil {
		return nil, err
	}
	registry := all.Pool.Registry()
	computer, err := registry.Resolve(cmp.Or(name, user.Computer))
	if err != nil {
		return nil, err
	}
	s := &Site{
		User: user, Settings: cfg.For(computer.Name, user.Env), sites: all,
		Project: user.Project(), RemoteSession: user.Computer != "" && !computer.IsLocal(),
		Computer: computer, Link: all.Pool.Link(computer), Warnings: advice.Unused(cfg, computer.Name, registry.List),
	}
	if computer.IsLocal() {
		s.Root = s.Project
		return s, nil
	}
	remembered, err := registry.RootFor(computer.Name, s.Project)
	s.Root = cmp.Or(user.Root, remembered, computer.Root)
	s.RootRemembered = s.Root == remembered && remembered != "" && remembered != computer.Root
	return s, err
}

// Revisit is a user's site on the computer of an earlier run. The computer of
// that name must still be the one that the run was placed on.
func (all *Sites) Revisit(user User, m *manifest.Manifest) (*Site, error) {
	placed := m.Place.Computer
	s, err := all.For(user, placed.Name)
	if err != nil {
		return s, err
	}
	s.Secrets = m.SecretNames()
	if !s.Computer.SameIdentity(placed) {
		err = jobs.Errorf(jobs.CodeUnreachable,
			"%s is no longer the computer that run %s used: its address, host key or state folder has changed", placed.Name, m.Run)
	}
	return s, err
}

// Of is a run's own site, as its manifest has it. Nobody can be prompted there.
func (all *Sites) Of(m *manifest.Manifest, env config.Env, notice func(string)) *Site {
	place := m.Place
	return &Site{
		User: User{Dir: place.Project, Env: env, Notice: notice}, Settings: m.Settings, sites: all,
		Project: place.Project, RemoteSession: place.RemoteSession, Secrets: m.SecretNames(),
		Computer: place.Computer, Link: all.Pool.Link(place.Computer), Root: place.ProjectRoot, AtDeputy: all.AtDeputy,
	}
}

// here is this machine, for the same user.
func (s *Site) here() *Site {
	local := *s
	local.Computer = placement.Computer{Name: placement.LocalName}
	local.Root = s.Project
	local.Link = s.sites.Pool.Link(local.Computer)
	return &local
}

// Key identifies the site's root.
func (s *Site) Key() RootKey { return RootKey{s.Computer.Name, s.Root} }
