package remoteagent

import (
	"context"
	"errors"
	"net"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/deputies"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/transport/daemon"
	"github.com/packetflow/packetflow/transport/wire"
)

// idleTime is how long the daemon stays with no job and no client.
const idleTime = 10 * time.Minute

// addressOf refuses a state folder of a newer format before anything is
// written there.
func addressOf(stateDir, build string) (daemon.Address, error) {
	stateDir, err := absolute(stateDir)
	if err != nil {
		return daemon.Address{}, err
	}
	return host.Address(stateDir, build), journal.In(stateDir).CheckFormat()
}

func serve(self []string, stateDir, build string) error {
	dir, err := absolute(stateDir)
	if err != nil {
		return err
	}
	manager := deputies.Manager{State: dir, Build: build, Self: self}
	wake := sync.OnceFunc(func() { go manager.Wake(context.Background()) })
	return serveAs(self, dir, build, idleTime, func(agent *host.Host) jobs.Host {
		wake()
		return struct {
			*host.Host
			jobs.Deputies
		}{agent, manager}
	})
}

// keepDeputy also keeps this program's file, since the deputy starts its agent from that.
func keepDeputy(manager deputies.Manager, deputy jobs.Deputy) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	defer holdBuild(manager.Self[0])()
	return manager.Keep(ctx, deputy)
}

// serveAs is the daemon, which clients see through front.
func serveAs(self []string, stateDir, build string, idle time.Duration, front func(*host.Host) jobs.Host) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	address, err := addressOf(stateDir, build)
	if err != nil {
		return err
	}
	listener, err := daemon.Listen(address)
	if errors.Is(err, daemon.ErrRunning) {
		return nil
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	defer holdBuild(self[0])()
	agent, err := host.New(address.Dir, build, process.Runner{Self: self, Idle: new(process.Pool)})
	if err != nil {
		return err
	}
	defer agent.Close()
	listener.Serve(ctx, idle, agent.Busy, func(conn net.Conn) {
		// Calls end by the connection's closing and not by ctx, so that a client
		// sees a cut link, which it retries, and never a cancelled call.
		_ = wire.Serve(context.Background(), conn, front(agent))
	})
	return nil
}
