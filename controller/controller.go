// Package controller is the per-user daemon that runs workflows. It decides
// where and with what model, holds keys in memory, and remembers in the store.
//
// routes.go gives each of package client's calls to a handler. A request that
// begins a run goes from runs.go to the supervisor, which has the planner make a
// manifest and then drives an engine: see docs/architecture.md.
package controller

import (
	"context"
	"io"
	"io/fs"
	"log"
	"net"
	"path/filepath"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/placement"
)

// Options sets a controller up.
type Options struct {
	// Home holds the configuration, the registry and the state.
	Home string
	// Build orders executables, and Stamp those of one Build. A newer client
	// replaces this controller, unless only the controller has a stamp.
	Build int64
	Stamp api.Stamp
	// Listener yields only the owner's connections. The caller closes it.
	Listener net.Listener
	// LocalAgent and ScriptRunner are the commands that run the agent's
	// subcommands and RunScript on this machine.
	LocalAgent, ScriptRunner []string
	// AgentSource is the module that agents for other platforms are built from.
	AgentSource fs.FS
}

// RunScript is the child process that evaluates one script. The process must
// exit when it returns.
func RunScript(stdin io.Reader, stdout io.Writer) error { return runner.Main(stdin, stdout) }

// Serve runs the controller until ctx ends, or it is idle, stopped or
// replaced. Unfinished runs are left for the next one.
func Serve(ctx context.Context, options Options) error {
	db, err := store.Open(filepath.Join(options.Home, "state.db"))
	if err != nil {
		refuse(options.Listener, err)
		return err
	}
	pool := placement.NewPool(placement.Options{
		Home: options.Home, Build: options.localAgentName(), LocalAgent: options.LocalAgent, AgentSource: options.AgentSource,
	})
	life, exit := context.WithCancelCause(ctx)
	defer exit(nil)
	all := assemble(life, options, db, pool)
	d := &daemon{Options: options, life: life, exit: exit, group: all.group, started: time.Now()}

	var expiring sync.WaitGroup
	expiring.Go(func() { expireTranscripts(life, options.Home, db) })
	d.serve(routes(d, all))
	expiring.Wait()
	all.group.Wait()
	pool.Close()
	return db.Close()
}

// parts are what the handlers work with.
type parts struct {
	sites   *site.Sites
	models  *models.Checker
	kinds   *kind.Kinds
	planner *plan.Planner
	group   *supervisor.Group
	catalog catalog.Catalog
}

func assemble(life context.Context, options Options, db *store.Store, pool *placement.Pool) *parts {
	gate := &gateway.Gateway{}
	all := &parts{sites: &site.Sites{Home: options.Home, Pool: pool}, models: &models.Checker{Gateway: gate}}
	all.kinds = &kind.Kinds{
		Runner: runner.Runner{Command: options.ScriptRunner}, Sites: all.sites, Store: db,
		Port: func(agent site.User, id string) workflowtool.Port {
			return agentPort{runs: all.runs(), agent: agent, id: id}
		},
	}
	all.planner = &plan.Planner{Sites: all.sites, Kinds: all.kinds, Models: all.models}
	all.group = supervisor.New(life, supervisor.Options{
		Store: db, Gateway: gate, Planner: all.planner,
		Link:   func(computer placement.Computer) supervisor.Link { return pool.Link(computer) },
		Driver: func(m *manifest.Manifest) supervisor.Driver { return all.kinds.Of(m.Source()) },
	})
	all.catalog = catalog.Catalog{Store: db, Group: all.group}
	return all
}

func (all *parts) runs() runs {
	return runs{planner: all.planner, group: all.group, catalog: all.catalog}
}

// Transcripts expire a while after the start, which is a hot path, then daily.
const firstExpiry, laterExpiry = 10 * time.Second, 24 * time.Hour

func expireTranscripts(ctx context.Context, home string, db *store.Store) {
	for wait := firstExpiry; ; wait = laterExpiry {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		cfg, err := config.Load(home)
		if err == nil && cfg.Limits.TranscriptDays > 0 {
			err = db.Expire(ctx, time.Now().AddDate(0, 0, -cfg.Limits.TranscriptDays))
		}
		if err != nil {
			log.Printf("expiring transcripts: %v", err)
		}
	}
}
