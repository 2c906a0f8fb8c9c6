package remoteagent

import (
	"context"
	"errors"
	"net"
	"os/signal"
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

// addressOf is where a build's daemon listens. It refuses a state folder of a
// newer format, before anything is written there.
func addressOf(stateDir, build string) (daemon.Address, error) {
	stateDir, err := absolute(stateDir)
	if err != nil {
		return daemon.Address{}, err
	}
	return host.Address(stateDir, build), journal.In(stateDir).CheckFormat()
}

// serve is the daemon of an ordinary computer.
func serve(self []string, stateDir, build string) error {
	dir, err := absolute(stateDir)
	if err != nil {
		return err
	}
	manager := deputies.Manager{State: dir, Build: build, Self: self}
	return serveAs(self, dir, build, idleTime, func(agent *host.Host) front {
		go manager.Wake(context.Background())
		return struct {
			*host.Host
			jobs.Deputies
		}{agent, manager}
	})
}

// keepDeputy is a deputy's parent. It holds this program's file, since the deputy starts its agent from that.
func keepDeputy(self []string, stateDir, build string, deputy jobs.Deputy) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	defer holdBuild(self[0])()
	return deputies.Manager{State: stateDir, Build: build, Self: self}.Keep(ctx, deputy)
}

// front is a daemon's host as its clients see it. Closing it closes the host.
type front interface {
	jobs.Host
	Busy() bool
	Close()
}

// serveAs runs the daemon until it has been idle for that long. wrap turns its host into what clients call.
func serveAs(self []string, stateDir, build string, idle time.Duration, wrap func(*host.Host) front) error {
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
	served := wrap(agent)
	defer served.Close()
	listener.Serve(ctx, idle, served.Busy, func(conn net.Conn) {
		// Calls end by the connection's closing and not by ctx, so that a client
		// sees a cut link, which it retries, and never a cancelled call.
		_ = wire.Serve(context.Background(), conn, served)
	})
	return nil
}
