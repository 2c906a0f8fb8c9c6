// Package client calls the controller. Errors that the controller reports are
// *jobs.Error, whose code tells what kind they are.
package client

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
)

// Client makes each call on a connection of its own, so it is safe for
// concurrent use, and may be copied and changed.
type Client struct {
	// Dial connects to the controller, and starts it if need be.
	Dial func(context.Context) (net.Conn, error)
	// Dir and Env are the user's. Keys in Env stay in the controller's memory.
	Dir string
	Env []string
	// Build orders executables, and Stamp those of one Build. An older controller
	// is replaced, unless it has a stamp and this client has none.
	Build int64
	Stamp api.Stamp
	// Session, if set, is the computer of a remote session. Every call
	// inherits it, and the local project's workflows are not offered.
	Session string
	// ID, if set, names the folder that this client's inline scripts go in.
	ID string
	// Prompt asks the user for a login's answers. Setting it also tells the
	// controller that someone will answer the questions of a watched run.
	Prompt func(context.Context, api.Prompt) (string, error)
	// Notice, if set, hears what a slow call is doing.
	Notice func(string)
}

// maxRedials bounds how often in a row a call finds the controller leaving.
const maxRedials = 20

// headStart lets the client that replaces a controller start the next one.
// Otherwise an older client, such as one that follows a run, could keep
// starting its own build again.
const headStart = 300 * time.Millisecond

// once makes a call that must not be repeated after the controller took it.
func once[P, I, R any](ctx context.Context, c *Client, m rpc.Method[P, I, R], params P, item func(I) error) (R, error) {
	return call(ctx, c, m, params, rpc.Handlers[I]{Item: item})
}

func call[P, I, R any](ctx context.Context, c *Client, m rpc.Method[P, I, R], params P, on rpc.Handlers[I]) (R, error) {
	on.Notice, on.Prompt = c.Notice, c.Prompt
	caller := rpc.Caller{
		Dir: c.Dir, Env: c.Env, Build: c.Build, Stamp: c.Stamp,
		Computer: c.Session, Session: c.ID, Attended: c.Prompt != nil,
	}
	return redial(ctx, rpc.ErrReplaced, func() (reply R, err error) {
		conn, err := c.Dial(ctx)
		if err != nil {
			return reply, err
		}
		return m.Call(ctx, conn, caller, params, on)
	})
}

// repeatable makes a call that is sent again if the controller dies.
func repeatable[P, I, R any](ctx context.Context, c *Client, m rpc.Method[P, I, R], params P) (R, error) {
	return redial(ctx, rpc.ErrGone, func() (R, error) { return once(ctx, c, m, params, nil) })
}

// redial repeats try while it fails with transient. A try that lasted a while, as a watch does, starts the count
// of failures anew.
func redial[R any](ctx context.Context, transient error, try func() (R, error)) (R, error) {
	for failures := 0; ; failures++ {
		began := time.Now()
		reply, err := try()
		if time.Since(began) > time.Second {
			failures = 0
		}
		if !errors.Is(err, transient) || failures == maxRedials {
			return reply, err
		}
		pause := time.Duration(failures+1) * 10 * time.Millisecond
		if errors.Is(err, rpc.ErrGone) || errors.Is(err, rpc.ErrYield) {
			pause += headStart
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
	}
}

// Status describes the controller.
func (c *Client) Status(ctx context.Context) (api.Controller, error) {
	return repeatable(ctx, c, rpc.Status, rpc.None{})
}

// Shutdown asks the controller to exit, and describes it as it was. It
// cancels nothing: unfinished runs go on when the controller next starts.
func (c *Client) Shutdown(ctx context.Context) (api.Controller, error) {
	return once(ctx, c, rpc.Shutdown, rpc.None{}, nil)
}
