// Package remote uses one SSH connection: it runs scripts whatever the login
// shell, opens SFTP in the background, and closes the connection when the
// other end falls silent.
package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/transport/wire"
)

var (
	errClosed = errors.New("the connection was closed")
	errSilent = errors.New("the computer stopped answering")
)

// Client is the part of an SSH client that a Conn uses.
type Client interface {
	OpenChannel(name string, data []byte) (ssh.Channel, <-chan *ssh.Request, error)
	// Received counts the bytes that have come from the SSH server.
	Received() uint64
	Wait() error
	Close() error
}

// Conn is a watched SSH connection.
type Conn struct {
	client Client
	ctx    context.Context // ends with the connection, and holds the reason
	end    context.CancelCauseFunc
	tasks  sync.WaitGroup

	received atomic.Uint64
	// sent counts the pieces of bulk that were written, and arrived those that a probe's answer has vouched for.
	sent, arrived atomic.Uint64

	session atomic.Pointer[wire.Session] // the oldest that lives, for probing
	// replaced is set once the login shell is known to drop the command that it
	// was given, by starting another shell from its rc files.
	replaced atomic.Bool

	files files
}

// New takes over client.
func New(client Client) *Conn {
	c := &Conn{client: client}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.files.init(c.ctx)
	c.tasks.Go(func() {
		_ = client.Wait()
		c.end(errClosed)
	})
	c.tasks.Go(func() {
		if !watch(c.ctx, c.life, func() { c.tasks.Go(c.probe) }) {
			c.end(errSilent)
		}
		_ = client.Close()
	})
	return c
}

// Err says why the connection ended, and is nil until then.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Close ends the connection and all that runs on it.
func (c *Conn) Close() {
	c.end(errClosed)
	c.tasks.Wait()
}

// life is a number that rises whenever the other end is heard. On a slow link a probe can wait
// long behind an upload, and then only the SSH server's requests for more are heard. At other
// times the server does not count, since its keepalives would hide an agent that has frozen.
func (c *Conn) life() uint64 {
	if c.sent.Load() > c.arrived.Load() {
		return c.received.Load() + c.client.Received()
	}
	return c.received.Load()
}

// probe makes the other end say something. OpenSSH's own keepalive will not
// do, because a ControlMaster hangs up on it.
func (c *Conn) probe() {
	defer c.arrived.Store(c.sent.Load())
	if session := c.session.Load(); session != nil {
		if _, err := session.Ping(); err == nil {
			return
		}
	}
	channel, requests, err := c.client.OpenChannel("keepalive@packetflow", nil)
	if err == nil {
		_ = channel.Close()
		ssh.DiscardRequests(requests)
	}
	c.received.Add(1) // a refusal is an answer
}

// open starts a command or subsystem on a new channel. Dropbear closes a
// channel that has no command yet when the command of another one exits, so
// that is tried again.
func (c *Conn) open(kind, name string) (channel ssh.Channel, err error) {
	for range 5 {
		if channel, err = c.openOnce(kind, name); !errors.Is(err, io.EOF) {
			break
		}
	}
	return channel, err
}

func (c *Conn) openOnce(kind, name string) (ssh.Channel, error) {
	channel, requests, err := c.client.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	go ssh.DiscardRequests(requests)
	ok, err := channel.SendRequest(kind, true, ssh.Marshal(struct{ Name string }{name}))
	if err == nil && !ok {
		err = errors.New("the SSH server refused the " + kind + " request")
	}
	if err != nil {
		_ = channel.Close()
		return nil, err
	}
	return channel, nil
}

// heard counts what r delivers as signs of life.
type heard struct {
	r io.Reader
	c *Conn
}

func (h heard) Read(p []byte) (int, error) {
	n, err := h.r.Read(p)
	h.c.received.Add(uint64(n))
	return n, err
}
