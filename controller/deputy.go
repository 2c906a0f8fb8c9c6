package controller

import (
	"cmp"
	"context"
	"errors"
	"net"
	"path/filepath"
	"time"

	"github.com/packetflow/packetflow/controller/internal/deputy"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/placement"
)

// DeputyOptions sets up a deputy: the controller on a computer that drives the
// runs which laptops have handed off to it.
type DeputyOptions struct {
	// Home is the deputy's own folder, and Build names its program.
	Home, Build string
	// AgentState is the agent's folder, and AgentBuild names an agent that is installed there.
	AgentState, AgentBuild string
	// Listener yields only the owner's connections. The caller closes it.
	Listener net.Listener
	// ScriptRunner is the command that runs RunScript.
	ScriptRunner []string
	// LoginEnv reads the user's environment on this computer.
	LoginEnv func() []string
	// Idle, if set, is how long it stays with nothing to do.
	Idle time.Duration
}

// ErrDeputyAgain means that a deputy has ended with work left, or to make way
// for another build, and is to be started again.
var ErrDeputyAgain = errors.New("the deputy is to be started again")

// ServeDeputy recovers the deputy's runs and drives them, with or without a
// client, until ctx ends or it is idle or replaced.
func ServeDeputy(ctx context.Context, options DeputyOptions) error {
	home := &deputy.Home{Dir: options.Home, Build: options.Build, Order: Build()}
	db, err := openDeputy(home)
	if err != nil {
		refuse(options.Listener, err)
		return err
	}
	pool := placement.NewPool(placement.Options{Home: options.Home, Resident: options.AgentState, Build: options.AgentBuild})
	life, exit := context.WithCancelCause(ctx)
	defer exit(nil)
	go home.StayAwake(life)
	all := newParts(life, options.Home, db, pool, options.ScriptRunner)
	all.sites.AtDeputy = true
	login := &deputy.Login{Read: options.LoginEnv, Captured: all.outbox.Offer}
	all.supervise(login, nil)
	all.recover(login.Capture())

	server := &rpc.Server{Admit: func(rpc.Caller) bool { return life.Err() == nil }}
	handlers := &deputy.Deputy{
		Home: home, Store: db, Pool: pool, Gateway: all.gateway, Group: all.group, Catalog: all.catalog, Login: login,
		Leave: func() { exit(ErrDeputyAgain) },
	}
	handlers.Routes(server)
	d := &daemon{
		listener: options.Listener, home: options.Home, life: life, exit: exit,
		busy: all.busy, idleAfter: cmp.Or(options.Idle, idleExit),
	}
	d.serve(server)

	again := all.busy() || errors.Is(context.Cause(life), ErrDeputyAgain)
	err = all.close()
	if again {
		return errors.Join(ErrDeputyAgain, err)
	}
	home.Vacate()
	return err
}

func openDeputy(home *deputy.Home) (*store.Store, error) {
	if err := home.Occupy(); err != nil {
		return nil, err
	}
	db, err := store.Open(filepath.Join(home.Dir, "state.db"))
	if err != nil {
		return nil, err
	}
	if err := home.Settle(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
