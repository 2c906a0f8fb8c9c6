package controller

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

const (
	// idleExit is how long a controller with nothing to do keeps its links warm.
	idleExit  = 15 * time.Minute
	idleCheck = 2 * time.Second
)

var (
	errLeaving  = errors.New("the controller is idle or replaced")
	errShutdown = jobs.Errorf(jobs.CodeFailed, "the controller was stopped: unfinished runs go on when it next starts")
)

// daemon takes calls, and decides when the controller ends.
type daemon struct {
	Options
	life    context.Context
	exit    context.CancelCauseFunc
	group   *supervisor.Group
	started time.Time
	// recovery waits for the first client, whose environment it needs.
	recovery sync.Once
	serving  sync.WaitGroup

	mu       sync.Mutex
	calls    int
	lastUsed time.Time
}

// serve answers calls until the controller is ended or idle, and then waits for those under way.
func (d *daemon) serve(server *rpc.Server) {
	d.lastUsed = d.started
	go d.accept(server)
	d.waitUntilIdle()
	d.mu.Lock() // from here on, no call is taken
	d.exit(errLeaving)
	d.mu.Unlock()
	d.serving.Wait()
}

// accept serves connections until the listener is closed.
func (d *daemon) accept(server *rpc.Server) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			d.exit(errLeaving)
			return
		}
		d.take(func() { server.Serve(d.life, conn) })
	}
}

// take runs a call in the background.
func (d *daemon) take(call func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.life.Err() != nil {
		go call() // admit turns it away
		return
	}
	d.calls++
	d.serving.Go(func() {
		call()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.calls, d.lastUsed = d.calls-1, time.Now()
	})
}

// admit sees each caller before its call.
func (d *daemon) admit(caller rpc.Caller) bool {
	if caller.Replaces(d.Build, d.Stamp) {
		d.exit(errLeaving)
	}
	if d.life.Err() != nil {
		return false
	}
	d.recovery.Do(func() { d.group.Recover(caller.Env) })
	d.group.Offer(caller.Env)
	return true
}

// waitUntilIdle also returns when the controller is ended, or its home removed.
func (d *daemon) waitUntilIdle() {
	for {
		select {
		case <-d.life.Done():
			return
		case <-time.After(idleCheck):
		}
		if _, err := os.Stat(d.Home); d.idle() || errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}

func (d *daemon) idle() bool {
	busy := len(d.group.Busy()) > 0
	d.mu.Lock()
	defer d.mu.Unlock()
	if busy || d.calls > 0 {
		d.lastUsed = time.Now()
	}
	return time.Since(d.lastUsed) > idleExit
}

func (d *daemon) status(context.Context, site.User, rpc.None) (api.Controller, error) {
	return api.Controller{Running: true, PID: os.Getpid(), Home: d.Home, Started: d.started, ActiveRuns: len(d.group.All())}, nil
}

func (d *daemon) shutdown(ctx context.Context, user site.User, none rpc.None) (api.Controller, error) {
	defer d.exit(errShutdown)
	return d.status(ctx, user, none)
}

// refuse gives the client that started this controller the reason why it cannot serve.
func refuse(listener net.Listener, reason error) {
	served := make(chan struct{})
	go func() {
		defer close(served)
		if conn, err := listener.Accept(); err == nil {
			rpc.Refuse(conn, reason)
		}
	}()
	select {
	case <-served:
	case <-time.After(2 * time.Second):
	}
}
