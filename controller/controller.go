// Package controller is the per-user daemon that runs workflows. It decides where and with what model, holds keys
// in memory, and remembers in the store.
//
// routes.go gives each of package client's calls to a handler. A request that begins a run goes from runs.go to
// the supervisor, which has the planner make a manifest and then drives an engine: see docs/architecture.md.
//
// The packages under internal share a few words. Each is explained in full where it is declared:
//
//   - A manifest is all that was decided when a run was planned (manifest.Manifest).
//   - An engine interprets one kind of workflow, and makes calls (activity.Engine).
//   - A replay runs an engine from its start, and answers its calls from the store (package activity).
//   - An epoch is the stretch of a run from its start or a resume to its next end (store.Run).
//   - A seat is the lock that every change of a run needs (package supervisor).
//   - A holdup is what a running run waits for, such as its link or a key (snapshot.Holdup).
//   - A site is one user's view of one computer (site.Site).
//   - A deputy is the controller on a computer, to which a laptop hands runs off (package deputy).
//   - A parcel is a run packed to be sent to a deputy (handoff.Parcel).
//   - A stub stands in on the laptop for a run that a deputy drives (package stub).
package controller

import (
	"context"
	"io"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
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
	// AgentSource and DeputySource are the modules that those programs are built
	// from, for a platform that has none beside this one.
	AgentSource, DeputySource fs.FS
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
		Home: options.Home, Build: options.localAgentName(), LocalAgent: options.LocalAgent,
		AgentSource: options.AgentSource, DeputySource: options.DeputySource,
	})
	life, exit := context.WithCancelCause(ctx)
	defer exit(nil)
	all := newParts(life, options.Home, db, pool, options.ScriptRunner)
	all.sites.Keeper = append(slices.Clone(options.LocalAgent), "keep")
	deputies := &handoff.Lines{Pool: pool, Caller: handoff.Caller{Laptop: db.ID(), Build: options.Build, Stamp: options.Stamp}}
	all.kinds.Port = func(agent site.User, id string) workflowtool.Runs {
		return agentPort{runs: all.runs(), changes: all.changes(), workflows: all.workflows, agent: agent, id: id}
	}
	all.planner = &plan.Planner{Sites: all.sites, Kinds: all.kinds, Models: all.models, Deputies: deputies}
	all.supervise(all.planner, func(computer placement.Computer) stub.Line { return deputies.To(computer) })
	all.catalog.Deputies = deputies

	d := &daemon{listener: options.Listener, home: options.Home, life: life, exit: exit, busy: all.busy, idleAfter: idleExit}
	d.serve(routes(&door{Options: options, life: life, exit: exit, all: all, started: time.Now()}, all))
	return all.close()
}
