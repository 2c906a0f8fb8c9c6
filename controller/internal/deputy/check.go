package deputy

import (
	"cmp"
	"context"
	"log"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/mcptools"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
	"github.com/packetflow/packetflow/placement"
)

// check tries all that a run would need of this computer with the laptop gone. It changes no run.
func (d *Deputy) check(ctx context.Context, _ *rpc.Peer, req handoff.Check) (handoff.Checked, error) {
	checked := handoff.Checked{Version: handoff.Version, Deputy: d.Store.ID(), Elsewhere: req.Machine != handoff.Machine()}
	if d.Home.OlderThan(req.Caller) {
		checked.Pinned = d.holdsAnothersKey(req.Laptop)
		if !checked.Pinned {
			checked.Outdated = true
			return checked, nil
		}
	}
	m := &req.Manifest
	log.Printf("run %.80s is being checked", m.Run)
	if m.Version > manifest.Version || m.Settings == nil {
		checked.Version = 0
		return checked, nil
	}
	m.Settings.Elsewhere = checked.Elsewhere
	if err := checkAddresses(m); err != nil {
		return checked, err
	}
	keys, err := d.keysFor(m, req.Keys)
	if err != nil {
		return checked, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.logout.check(groupCtx, d.Pool.Link(m.Place.Computer), m.Place.Computer.Name) })
	for _, service := range m.Services {
		group.Go(func() error { return d.checkService(groupCtx, m, service, keys) })
	}
	group.Go(func() error { return checkTools(groupCtx, m, keys) })
	if err := group.Wait(); err != nil {
		return checked, err
	}
	return checked, d.allocate(ctx, m.Place.Computer)
}

// replace makes way for the caller's deputy, if that is newer and no key would be lost.
func (d *Deputy) replace(_ context.Context, _ *rpc.Peer, caller handoff.Caller) (none rpc.None, err error) {
	if !d.Home.OlderThan(caller) || d.holdsAnothersKey(caller.Laptop) {
		return none, nil
	}
	if err := d.Home.appoint(caller.Stamp); err != nil {
		return none, err
	}
	d.Leave()
	return none, nil
}

// holdsAnothersKey reports whether a replacement would lose a key that this laptop cannot send again.
func (d *Deputy) holdsAnothersKey(laptop string) bool {
	return slices.ContainsFunc(d.Group.Busy(), func(run string) bool { return cmp.Or(d.lenders.Get(run), laptop) != laptop })
}

func checkAddresses(m *manifest.Manifest) error {
	for _, service := range m.Services {
		if err := cmp.Or(config.CheckEndpoint(service.Model.Provider, *service.Gateway), m.Settings.CheckReachable(service)); err != nil {
			return err
		}
	}
	for _, name := range m.ToolServers() {
		if err := m.CheckServer(name); err != nil {
			return err
		}
	}
	if m.Settings.Elsewhere && config.IsLoopback(m.Settings.Notify.URL) {
		return jobs.Errorf(jobs.CodeInvalid, "notify.url in %s is an address on your machine, which %s cannot reach: "+
			"give one that it can, or use notify.command", m.Settings.Path, m.Place.Computer.Name)
	}
	return nil
}

// keysFor gives the keys that a run would have, and fails if it would lack one.
func (d *Deputy) keysFor(m *manifest.Manifest, sent config.Env) (config.Env, error) {
	lacks := func(keys config.Env) []string {
		return slices.DeleteFunc(m.KeyNames(), func(name string) bool { return keys.Get(name) != "" })
	}
	keys := slices.Concat(d.Login.Borrow(m, nil), sent)
	if len(lacks(keys)) > 0 {
		d.Login.Capture() // the user may just have set it
		keys = slices.Concat(d.Login.Borrow(m, nil), sent)
	}
	missing := lacks(keys)
	if len(missing) == 0 {
		return keys, nil
	}
	ways := []string{
		"export it here and add --send-key, which keeps it there in one process's memory",
		"export it in your profile on " + m.Place.Computer.Name,
	}
	if slices.ContainsFunc(missing, func(name string) bool { return !slices.Contains(m.ServerTokens(), name) }) {
		ways = append(ways, "choose a model that needs no key there with --model, such as claude, codex or one that "+
			m.Place.Computer.Name+" serves")
	}
	ways = append(ways, "leave the run with this machine, by --hand-off=false")
	return nil, jobs.Errorf(jobs.CodeNoKey, "the run needs %s, and %s has no such key for that service. You can:\n  - %s.",
		strings.Join(missing, " and "), m.Place.Computer.Name, strings.Join(ways, ";\n  - "))
}

func (d *Deputy) checkService(ctx context.Context, m *manifest.Manifest, service config.Choice, keys config.Env) error {
	key, headerKeys := model.KeysOf(*service.Gateway, keys.Get)
	try := func(ctx context.Context) error {
		if err := d.Gateway.CheckKey(ctx, *service.Gateway, key, headerKeys...); err != nil {
			return err
		}
		_, err := d.Gateway.Replier(service.Model.Provider, *service.Gateway, key, headerKeys...).Survey(ctx, service.Model.Name)
		return err
	}
	err := try(route.With(ctx, keys.Route()))
	if err != nil && ctx.Err() == nil {
		d.Login.Capture() // the user may just have mended the proxy or the certificates in their profile
		if now := d.Login.Borrow(m, nil).Route(); now != keys.Route() {
			err = try(route.With(ctx, now))
		}
	}
	if err != nil {
		return jobs.Errorf(jobs.CodeInvalid, "provider %q, as called from %s: %v", service.Model.Provider, m.Place.Computer.Name, err)
	}
	return nil
}

// checkTools asks the run's MCP servers for the tools that it is expected to use.
func checkTools(ctx context.Context, m *manifest.Manifest, keys config.Env) error {
	servers := mcptools.With(m.Settings, nil, keys)
	defer servers.Close()
	if err := servers.Check(ctx, m.Found.Tools); err != nil {
		return jobs.Errorf(jobs.CodeInvalid, "as seen from %s, %v", m.Place.Computer.Name, err)
	}
	return nil
}

// logoutCheck asks whether processes outlive a logout, until the answer is yes.
type logoutCheck struct{ passed atomic.Bool }

func (c *logoutCheck) check(ctx context.Context, link *placement.Link, computer string) error {
	if c.passed.Load() {
		return nil
	}
	report, err := link.LoginHost().Inspect(ctx, jobs.Query{Logout: true})
	if err != nil {
		return err
	}
	for _, check := range report.Health {
		if check.Level != jobs.LevelOK {
			return jobs.Errorf(jobs.CodeInvalid,
				"a run on %s would not outlive your logout, since %s: %s", computer, check.Detail, check.Advice)
		}
	}
	c.passed.Store(true)
	return nil
}
