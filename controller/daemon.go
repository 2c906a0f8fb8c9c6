package controller

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/internal/rpc"
)

const (
	// idleExit is how long a controller with nothing to do keeps its links warm.
	idleExit  = 15 * time.Minute
	idleCheck = 2 * time.Second
)

var errLeaving = errors.New("the controller is idle or replaced")

// daemon takes calls, and decides when a controller ends.
type daemon struct {
	listener net.Listener
	home     string
	life     context.Context
	exit     context.CancelCauseFunc
	// It ends once there has been no call, and busy has been false, for idleAfter.
	busy      func() bool
	idleAfter time.Duration
	serving   sync.WaitGroup

	mu       sync.Mutex
	calls    int
	lastUsed time.Time
}

// serve answers calls until the controller is ended or idle, and then waits for those under way.
func (d *daemon) serve(server *rpc.Server) {
	d.lastUsed = time.Now()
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
		conn, err := d.listener.Accept()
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
		go call() // the server's Admit tells the client to try the next controller
		return
	}
	d.calls++
	d.serving.Go(func() {
		call()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.calls--
		d.lastUsed = time.Now()
	})
}

// waitUntilIdle also returns when the controller is ended, or its home removed.
func (d *daemon) waitUntilIdle() {
	for {
		select {
		case <-d.life.Done():
			return
		case <-time.After(min(idleCheck, d.idleAfter)):
		}
		_, err := os.Stat(d.home)
		if d.idle() || errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}

func (d *daemon) idle() bool {
	busy := d.busy()
	d.mu.Lock()
	defer d.mu.Unlock()
	if busy || d.calls > 0 {
		d.lastUsed = time.Now()
	}
	return time.Since(d.lastUsed) > d.idleAfter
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
