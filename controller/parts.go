package controller

import (
	"context"
	"sync"

	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/placement"
)

// parts are what a controller is made of, on a laptop or as a deputy.
type parts struct {
	life      context.Context
	store     *store.Store
	gateway   *gateway.Gateway
	outbox    *notify.Outbox
	sites     *site.Sites
	models    *models.Checker
	kinds     *kind.Kinds
	workflows *workflows
	// planner is nil in a deputy.
	planner *plan.Planner
	group   *supervisor.Group
	catalog *catalog.Catalog

	expiring sync.WaitGroup
}

// newParts makes those that lie below the supervisor. They work until life ends.
func newParts(life context.Context, home string, db *store.Store, pool *placement.Pool, scriptRunner []string) *parts {
	all := &parts{life: life, store: db, gateway: &gateway.Gateway{}, outbox: notify.NewOutbox(life, db)}
	all.sites = &site.Sites{Home: home, Pool: pool}
	all.models = &models.Checker{Gateway: all.gateway}
	all.kinds = &kind.Kinds{Runner: runner.Runner{Command: scriptRunner}, Sites: all.sites, Store: db}
	all.workflows = &workflows{sites: all.sites, kinds: all.kinds}
	all.expiring.Go(func() { keepExpiring(life, home, db) })
	return all
}

// supervise adds the supervisor and the catalog. line is nil in a deputy.
func (all *parts) supervise(planner supervisor.Planner, line func(placement.Computer) stub.Line) {
	all.group = supervisor.New(all.life, supervisor.Options{
		Store: all.store, Gateway: all.gateway, Outbox: all.outbox, Planner: planner, Line: line, Keeper: all.sites.Keeper,
		Link:   func(computer placement.Computer) supervisor.Link { return all.sites.Pool.Link(computer) },
		Driver: func(m *manifest.Manifest) supervisor.Driver { return all.kinds.OfRun(m) },
	})
	all.catalog = &catalog.Catalog{Store: all.store, Group: all.group, Sites: all.sites}
}

func (all *parts) runs() runs {
	return runs{planner: all.planner, group: all.group, catalog: all.catalog}
}

func (all *parts) changes() changes {
	return changes{sites: all.sites, group: all.group, catalog: all.catalog}
}

// recover takes up the notices and the runs that the last controller left.
func (all *parts) recover(env config.Env) {
	all.outbox.Offer(env)
	all.outbox.Recover()
	all.group.Recover(env)
}

func (all *parts) busy() bool { return len(all.group.Busy()) > 0 || all.outbox.Busy() }

// close waits for all work. Call it after life has ended.
func (all *parts) close() error {
	all.expiring.Wait()
	all.group.Wait()
	all.outbox.Wait()
	all.sites.Pool.Close()
	return all.store.Close()
}
